//! The kinds of figure, as plotly.js draws them.

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{rounded, thinned};

const MOST_LINE_POINTS: usize = 400;
/// Blue to red through white, which colour-blind readers can tell apart.
const DIVERGING: [(f64, &str); 3] = [(0.0, "#2166ac"), (0.5, "#f7f7f7"), (1.0, "#b2182b")];
const GREY: &str = "#888";

#[derive(Serialize)]
pub struct Figure(pub(crate) Value);

pub struct Line(Value);

/// One heatmap among several with the same rows and columns.
pub struct Panel {
    pub title: String,
    pub cells: Vec<Vec<f64>>,
}

impl Line {
    pub fn new(name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let (x, y): (Vec<_>, Vec<_>) = thinned(&points.into_iter().collect_vec(), MOST_LINE_POINTS).into_iter().unzip();
        Self(json!({"name": name, "x": rounded(x), "y": rounded(y), "mode": "lines"}))
    }

    /// Each value holds until the next.
    pub fn stepped(mut self) -> Self {
        self.0["line"]["shape"] = "hv".into();
        self
    }

    pub fn marked(mut self) -> Self {
        self.0["mode"] = "lines+markers".into();
        self
    }

    /// A grey guide, such as chance.
    pub fn guide(mut self) -> Self {
        self.0["line"] = json!({"color": GREY, "dash": "dot", "width": 1.5});
        self
    }
}

fn axis(title: &str) -> Value {
    json!({"title": {"text": title}})
}

/// Named rows, from the top.
fn rows_axis(names: &[String]) -> Value {
    json!({"tickvals": (0..names.len()).collect_vec(), "ticktext": names, "range": [names.len() as f64 - 0.4, -0.6], "ticks": "outside", "zeroline": false, "showgrid": false})
}

fn height(rows: usize) -> usize {
    130 + 22 * rows
}

impl Figure {
    fn new(data: Vec<Value>, layout: Value) -> Self {
        Self(json!({"data": data, "layout": layout}))
    }

    /// Takes the page's whole width.
    pub fn wide(mut self) -> Self {
        self.0["wide"] = true.into();
        self
    }

    pub fn logarithmic(mut self) -> Self {
        self.0["layout"]["yaxis"]["type"] = "log".into();
        // plotly.js would label the ticks between powers of ten with just their first digit.
        let ticks = (-6..6).cartesian_product([1.0, 2.0, 5.0]).map(|(power, digit)| digit * 10_f64.powi(power));
        self.0["layout"]["yaxis"]["tickvals"] = json!(rounded(ticks));
        self.0["layout"]["yaxis"]["tickformat"] = "~g".into();
        self
    }

    /// The vertical axis runs from 0 to 1.
    pub fn of_shares(mut self) -> Self {
        self.0["layout"]["yaxis"]["range"] = json!([-0.02, 1.02]);
        self
    }

    pub fn lines([x, y]: [&str; 2], lines: impl IntoIterator<Item = Line>) -> Self {
        Self::new(
            lines.into_iter().map(|line| line.0).collect(),
            json!({"xaxis": axis(x), "yaxis": axis(y), "showlegend": true}),
        )
    }

    /// A bar for each name, from each series in turn.
    pub fn stacked_bars(title: &str, names: &[String], series: impl IntoIterator<Item = (String, Vec<f64>)>) -> Self {
        let bars = |(name, values): (String, Vec<f64>)| json!({"type": "bar", "orientation": "h", "name": name, "x": rounded(values), "y": (0..names.len()).collect_vec()});
        let mut layout = json!({"barmode": "stack", "xaxis": axis(title), "yaxis": rows_axis(names)});
        (layout["height"], layout["legend"]) = (height(names.len()).max(220).into(), json!({"traceorder": "normal"}));
        Self::new(series.into_iter().map(bars).collect(), layout)
    }

    /// Each name's mean with its low and high end, and a guide at `guide`.
    pub fn intervals(title: &str, rows: &[(String, [f64; 3])], guide: f64) -> Self {
        let names = rows.iter().map(|row| row.0.clone()).collect_vec();
        let column = |of: fn([f64; 3]) -> f64| rounded(rows.iter().map(|row| of(row.1)));
        let errors =
            json!({"array": column(|[mean, _, high]| high - mean), "arrayminus": column(|[mean, low, _]| mean - low)});
        let points = json!({"mode": "markers", "x": column(|[mean, ..]| mean), "y": (0..rows.len()).collect_vec(), "error_x": errors, "marker": {"size": 9}});
        let guide = Line::new("", [(guide, -0.6), (guide, rows.len() as f64)]).guide().0;
        Self::new(
            vec![points, guide],
            json!({"xaxis": axis(title), "yaxis": rows_axis(&names), "height": height(rows.len()).max(220), "showlegend": false}),
        )
    }

    /// Side by side, on one scale from `-reach` to `reach`. Hovering names a cell's row and column.
    pub fn heatmaps(panels: &[Panel], [rows, columns]: [&[String]; 2], [across, down]: [&str; 2], reach: f64) -> Self {
        let mut layout = json!({"grid": {"rows": 1, "columns": panels.len(), "xgap": 0.06}, "height": 420});
        layout["yaxis"] = json!({"type": "category", "showticklabels": false, "ticks": "", "autorange": "reversed", "title": {"text": down}});
        layout["coloraxis"] =
            json!({"colorscale": DIVERGING, "cmin": -reach, "cmax": reach, "colorbar": {"thickness": 12}});
        let mut heatmap = |(number, panel): (usize, &Panel)| {
            let suffix = if number == 1 { String::new() } else { number.to_string() };
            let title = if panel.title.is_empty() { across } else { &panel.title };
            layout[format!("xaxis{suffix}")] =
                json!({"type": "category", "showticklabels": false, "ticks": "", "title": {"text": title}});
            let cells = panel
                .cells
                .iter()
                .map(|row| rounded(row.iter().map(|cell| (cell * 100.0).round() / 100.0)))
                .collect_vec();
            json!({"type": "heatmap", "name": "", "z": cells, "x": columns, "y": rows, "xaxis": format!("x{suffix}"), "coloraxis": "coloraxis"})
        };
        let data = (1..).zip(panels).map(&mut heatmap).collect();
        Self::new(data, layout)
    }

    /// For each view, which of the samples have it.
    pub fn presence(views: &[String], samples: &[String], present: &[Vec<bool>]) -> Self {
        let cells = present.iter().map(|row| row.iter().map(|&has| u8::from(has)).collect_vec()).collect_vec();
        let style = json!([[0, "#e8e8e8"], [1, "#0072b2"]]);
        let heatmap = json!({"type": "heatmap", "name": "", "z": cells, "x": samples, "zmin": 0, "zmax": 1, "colorscale": style, "showscale": false, "ygap": 3});
        let across = json!({"type": "category", "showticklabels": false, "ticks": "", "title": {"text": "samples"}});
        Self::new(vec![heatmap], json!({"xaxis": across, "yaxis": rows_axis(views), "height": height(views.len())}))
            .wide()
    }

    /// Two columns of named values, joined where `links` pairs their places.
    pub fn linked(sides: [(&str, &[(String, f64)]); 2], links: &[(usize, usize)]) -> Self {
        let rows = sides[0].1.len().max(sides[1].1.len());
        let place = |side: usize, index: usize| (index as f64 + 0.5) / sides[side].1.len() as f64;
        let reach = sides.iter().flat_map(|side| side.1).map(|(_, value)| value.abs()).fold(0.0, f64::max);
        let (x, y): (Vec<_>, Vec<_>) =
            links.iter().flat_map(|&(a, b)| [(0.0, place(0, a)), (1.0, place(1, b)), (f64::NAN, f64::NAN)]).unzip();
        let lines = json!({"mode": "lines", "x": rounded(x), "y": rounded(y), "line": {"color": GREY, "width": 1}, "hoverinfo": "skip"});
        let column = |side: usize| {
            let (names, values): (Vec<_>, Vec<_>) = sides[side].1.iter().cloned().unzip();
            let marker = json!({"color": rounded(values), "coloraxis": "coloraxis", "size": 13, "line": {"color": GREY, "width": 1}});
            let x = vec![side; names.len()];
            let y = rounded((0..names.len()).map(|index| place(side, index)));
            json!({"mode": "markers+text", "x": x, "y": y, "text": names, "textposition": (["middle left", "middle right"][side]), "marker": marker, "hoverinfo": "text"})
        };
        let layout = json!({
            "xaxis": {"tickvals": [0, 1], "ticktext": sides.map(|side| side.0), "range": [-0.8, 1.8], "showgrid": false, "zeroline": false},
            "yaxis": {"visible": false, "range": [1, 0]},
            "coloraxis": {"colorscale": DIVERGING, "cmin": -reach, "cmax": reach, "colorbar": {"thickness": 12, "title": {"text": "loading"}}},
            "height": height(rows).max(260),
            "showlegend": false,
        });
        Self::new(vec![lines, column(0), column(1)], layout)
    }
}
