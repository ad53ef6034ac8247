"""What the dashboards are made of. A panel's queries are given by their legends."""

import itertools
from collections.abc import Mapping, Sequence
from string import ascii_uppercase

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

Panel = stat.Panel | table.Panel | timeseries.Panel

_SOURCE = model.DataSourceRef(type_val="prometheus", uid="${datasource}")
_TAG = "kuberl"


def page(
    name: str, title: str, variables: Sequence[dashboard.QueryVariable], rows: Mapping[str, Sequence[Panel]]
) -> dashboard.Dashboard:
    others = dashboard.DashboardLink("KubeRL").type(model.DashboardLinkType.DASHBOARDS).tags([_TAG]).keep_time(True)
    built = (
        dashboard.Dashboard(f"KubeRL / {title}")
        .uid(f"kuberl-{name}")
        .tags([_TAG])
        .link(others)
        .time("now-1h", "now")
        .refresh("30s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .variables([dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"), *variables])
    )
    ids = itertools.count(1)
    for heading, panels in rows.items():
        built.with_row(dashboard.Row(heading).id(next(ids)))
        for panel in panels:
            built.with_panel(panel.id(next(ids)).datasource(_SOURCE))
    return built


def choice(name: str, series: str, label: str = "") -> dashboard.QueryVariable:
    """One of the values that a label has in the dashboard's time range."""
    return (
        dashboard.QueryVariable(name)
        .label(name.capitalize())
        .datasource(_SOURCE)
        .query(f"label_values({series}, {label or name})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.NATURAL_ASC)
    )


def choices(name: str, series: str, label: str = "") -> dashboard.QueryVariable:
    """Any number of them; all, to begin with."""
    everything = model.VariableOption(text="All", value="$__all")
    return choice(name, series, label).multi(True).include_all(True).all_value(".*").current(everything)


def curves(title: str, meaning: str, queries: Mapping[str, str], unit: str = "", width: int = 8) -> timeseries.Panel:
    legend = common.VizLegendOptions().display_mode(options.LegendDisplayMode.LIST)
    legend.placement(options.LegendPlacement.BOTTOM).show_legend(len(queries) > 1 or "{{" in next(iter(queries)))
    tooltip = common.VizTooltipOptions().mode(options.TooltipDisplayMode.MULTI).sort(options.SortOrder.DESCENDING)
    panel = timeseries.Panel().title(title).description(meaning).unit(unit or "short").span(width).height(8)
    return panel.legend(legend).tooltip(tooltip).targets([query.range() for query in _queries(queries)])


def stacked(panel: timeseries.Panel) -> timeseries.Panel:
    return panel.stacking(common.StackingConfig().mode(options.StackingMode.NORMAL)).fill_opacity(60).min(0)


def figure(title: str, meaning: str, query: str, unit: str = "", only_now: bool = False) -> stat.Panel:
    """By default the last value in the time range, so that a run which has ended still shows one."""
    (target,) = _queries({title: query})
    panel = stat.Panel().title(title).description(meaning).unit(unit or "short").span(4).height(4)
    panel.reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"])).color_mode(options.BigValueColorMode.NONE)
    return panel.graph_mode(options.BigValueGraphMode.NONE).with_target(
        target.instant() if only_now else target.range()
    )


def listing(title: str, meaning: str, columns: Mapping[str, str]) -> table.Panel:
    """A row for each set of labels, and a column for each query."""
    # Grafana numbers the value columns only where there are several.
    fields = [f"Value #{letter}" for letter in ascii_uppercase] if len(columns) > 1 else ["Value"]
    headings = {"excludeByName": {"Time": True}, "renameByName": dict(zip(fields, columns, strict=False))}
    return (
        table.Panel()
        .title(title)
        .description(meaning)
        .span(24)
        .height(8)
        .targets([query.instant().format(PromQueryFormat.TABLE) for query in _queries(columns)])
        .with_transformation(model.DataTransformerConfig("merge", options={}))
        .with_transformation(model.DataTransformerConfig("organize", options=headings))
    )


def usage(process: str) -> list[timeseries.Panel]:
    """Of the processes that serve these series."""
    cpu, memory = (
        f"max({used} and on (job, instance) {process})"
        for used in ("rate(process_cpu_seconds_total[$__rate_interval])", "process_resident_memory_bytes")
    )
    return [
        curves("CPU", "Cores in use, without child processes.", {"CPU": cpu}).min(0),
        curves("Memory", "Resident, without child processes.", {"Memory": memory}, "bytes").min(0),
    ]


def _queries(queries: Mapping[str, str]) -> list[prometheus.Dataquery]:
    return [
        prometheus.Dataquery().ref_id(letter).datasource(_SOURCE).expr(query).legend_format(legend)
        for letter, (legend, query) in zip(ascii_uppercase, queries.items(), strict=False)
    ]
