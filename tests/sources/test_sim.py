import numpy as np

from daemons import until
from standins.listener import listening


def test_the_spec_shapes_the_room_and_the_seed_repeats_it():
    spec = "sim:seed=3,people=2,radio=esp32,rate=100,receivers=2,speed=50"
    firsts = []
    for _ in range(2):
        with listening(spec) as listener:
            until(lambda: listener.source.health()["truth"]["count"] == 2)
        assert listener.source.simulated and listener.names == {"1", "2"}
        firsts.append(listener.batches[0])
    assert firsts[0].layout.radio == "esp32" and 60 < len(firsts[0]) < 140
    np.testing.assert_array_equal(firsts[0].csi, firsts[1].csi)


def test_a_file_changes_the_people_while_it_runs(tmp_path):
    scene = tmp_path / "scene"
    with listening(f"sim:people=1,speed=10,scene={scene}") as listener:
        source = listener.source
        until(lambda: source.truth["count"] == 1)
        for words, count in [("\ufeff3\r\n", 3), ("Sit 2", 2), ("at 1.5, 2", 1), ("0", 0)]:
            scene.write_text(words)
            until(lambda count=count: source.truth["count"] == count)
        scene.write_text("three")
        listener.until_problem("sit 2")
        scene.write_text("4")
        until(lambda: source.truth["count"] == 4 and source.problem is None)
