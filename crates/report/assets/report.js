"use strict";

// Okabe and Ito's colours, which colour-blind readers can tell apart. Further classes repeat them in other shapes.
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7", "#000000"];
const SHAPES = ["circle", "diamond", "square"];
const AXIS = { automargin: true, gridcolor: "#eee", zerolinecolor: "#ccc" };
const STYLE = {
  colorway: COLOURS,
  font: { family: "system-ui, sans-serif", size: 12 },
  height: 340,
  hovermode: "closest",
  margin: { l: 50, r: 10, t: 10, b: 45 },
  xaxis: AXIS,
  yaxis: AXIS,
};

// plotly.js reads tags in any text, so every text is escaped on its way there.
function inert(value) {
  if (typeof value === "string") return value.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  if (Array.isArray(value)) return value.map(inert);
  if (value && typeof value === "object") return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, inert(part)]));
  return value;
}

function draw(plot, { data, layout }) {
  const whole = { height: STYLE.height, ...inert(layout), template: { layout: STYLE } };
  return Plotly.react(plot, inert(data), whole, { displayModeBar: false, responsive: true });
}

function scatter({ samples }, across, up, colouring) {
  const trace = (name, keep, marker) => {
    const own = (values) => values.filter((_, row) => keep(colouring?.values[row] ?? null));
    const size = samples.length > 2000 ? 4 : 7;
    const points = { x: own(across.values), y: own(up.values), text: own(samples) };
    return { name, ...points, mode: "markers", hoverinfo: "text+x+y", marker: { size, opacity: 0.8, ...marker } };
  };
  const data = [trace("no value", (value) => value === null, { color: colouring ? "#bbb" : COLOURS[0] })];
  if (colouring?.labels) {
    const look = (index) => ({ color: COLOURS[index % COLOURS.length], symbol: SHAPES[Math.floor(index / COLOURS.length)] });
    data.push(...colouring.labels.map((label, index) => trace(label, (value) => value === index, look(index))));
  } else if (colouring) {
    const color = colouring.values.filter((value) => value !== null);
    data.push(trace("", (value) => value !== null, { color, colorscale: "Viridis", colorbar: { thickness: 12 } }));
  }
  const title = ({ name }) => ({ title: { text: name } });
  const layout = { xaxis: title(across), yaxis: title(up), showlegend: Boolean(colouring?.labels), height: colouring ? 480 : STYLE.height };
  return { data: data.filter((points) => points.x.length > 0), layout };
}

function menu(controls, name, choices, first, isShown) {
  const [label, select] = [document.createElement("label"), document.createElement("select")];
  select.append(...choices.map((choice) => new Option(choice.name)));
  select.selectedIndex = Math.min(first, choices.length - 1);
  label.append(`${name} `, select);
  if (isShown) controls.append(label);
  return () => choices[select.selectedIndex];
}

function build(figure, number) {
  const [controls, plot] = [".controls", ".plot"].map((part) => figure.querySelector(part));
  const content = JSON.parse(figure.querySelector("script").textContent);
  let current = () => content;
  if (content.points) {
    const { axes, colourings } = content.points;
    const chosen = [
      menu(controls, "colour", colourings, 0, colourings.length > 0),
      menu(controls, "x", axes, 0, axes.length > 2),
      menu(controls, "y", axes, 1, axes.length > 2),
    ];
    current = () => scatter(content.points, chosen[1](), chosen[2](), chosen[0]());
    controls.addEventListener("change", () => draw(plot, current()));
  }
  const save = Object.assign(document.createElement("button"), { textContent: "Save as SVG" });
  const size = () => ({ width: plot.clientWidth, height: plot.clientHeight });
  save.addEventListener("click", () => Plotly.downloadImage(plot, { format: "svg", filename: `figure-${number + 1}`, ...size() }));
  controls.append(save);
  return draw(plot, current());
}

Promise.all([...document.querySelectorAll("figure:has(.plot)")].map(build)).then(() => document.body.classList.add("drawn"));
