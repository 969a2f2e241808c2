// What is hard to read or to reach on the page as it stands, in words.
() => {
  const faults = [];
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (layers) => {
    for (const colour of layers) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) => {
      const value = byte / 255;
      return value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4;
    });
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const ancestry = (element) => (element ? [...ancestry(element.parentElement), element] : []);
  const shown = (selector) => [...document.querySelectorAll(selector)].filter((each) => each.checkVisibility());

  for (const element of shown("body *")) {
    const own = [...element.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE);
    const text = element.placeholder || (element.matches("input:not([type=radio], [type=checkbox])") && element.value) || own.map((node) => node.data).join("").trim();
    if (!text) continue;
    const styles = ancestry(element).map((each) => getComputedStyle(each));
    const style = getComputedStyle(element, element.placeholder ? "::placeholder" : null);
    const behind = styles.map((each) => each.backgroundColor);
    const [back, front] = [behind, [...behind, element instanceof SVGElement ? style.fill : style.color]].map(luminance);
    const contrast = Math.max(back / front, front / back);
    if (contrast < 4.5 || styles.some((each) => each.opacity < 1)) faults.push(`contrast ${contrast.toFixed(2)}: ${text}`);
    const isCut = element.scrollWidth > element.clientWidth + 1 && element.clientWidth && !element.matches("input, svg *");
    if (isCut || element.getBoundingClientRect().right > innerWidth) faults.push(`cut off: ${text}`);
  }
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");

  // Each stop of the Tab key is below the last, or to its right.
  const stops = shown("a[href], button, input, select, summary, [tabindex]").filter((each) => each.tabIndex >= 0 && !each.disabled);
  const modal = document.querySelector(":modal");
  stops.filter((each) => !modal || modal.contains(each)).forEach((stop, index, all) => {
    const [last, box] = [all[index - 1] ?? stop, stop].map((each) => each.getBoundingClientRect());
    const follows = !index || box.top >= last.bottom - 1 || box.left >= last.right - 1;
    if (!follows || stop.tabIndex > 0) faults.push(`out of order: ${stop.outerHTML}`);
  });
  return faults;
}
