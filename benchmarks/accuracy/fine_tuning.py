"""What `train --init shipped --data ...` gains, in rooms that neither model was trained on.

One author recorded the rooms `flat-*` and `places-*` with the same boards. The shipped model is
fine-tuned on each group in turn, and tested on the other group and on other people's radios.
"""

from recordings import DATA

from csi_agent.model import Model
from csi_training import evaluation, scoring, trainers
from csi_training.job import Job
from csi_training.splits import Fold

OTHERS = ("amplitude-house", "light", "pairs", "pi-", "seated")


def named(folds: list[Fold], *starts: str) -> list[Fold]:
    return [fold for fold in folds if fold.name.removeprefix("room ").startswith(starts)]


def show(title, models, folds, task):
    print(f"{title}: {task} in {len(folds)} rooms")
    for result in evaluation.compare(models, {}, folds, [evaluation.Protocol(task)]):
        print(f"  {result['method']:16}{scoring.summary(result)}", flush=True)


if __name__ == "__main__":
    shipped = Model.load()
    _, rooms = evaluation.folds(DATA / "rooms/labels.csv", "presence")
    _, crowds = evaluation.folds(DATA / "crowd-intel/labels.csv", "count")
    for trained_on, left_out in (("flat", "places"), ("places", "flat")):
        test = named(rooms, left_out)
        recordings = [r for r in test[0].train if r.room.startswith(trained_on)]
        models = {"shipped": shipped}
        for name, simulated in (("fine-tuned", True), ("--no-simulated", False)):
            job = Job("meta", "presence", recordings, simulated=simulated, init=shipped)
            models[name] = trainers.train(job).int8()
        print(f"\nfine-tuned on {trained_on}-*")
        show(f"{left_out}-*", models, test, "presence")
        show("other radios", models, named(rooms, *OTHERS), "presence")
        show("crowd-intel", models, crowds, "count")
