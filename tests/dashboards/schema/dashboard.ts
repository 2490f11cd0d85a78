// Grafana's dashboard type, narrowed to the panels, units and transformations that the dashboards may use.
import type * as schema from "@grafana/schema";
import type * as stat from "@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen";
import type * as timeline from "@grafana/schema/dist/esm/raw/composable/statetimeline/panelcfg/x/StateTimelinePanelCfg_types.gen";
import type * as table from "@grafana/schema/dist/esm/raw/composable/table/panelcfg/x/TablePanelCfg_types.gen";
import type * as graph from "@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen";

// As a file has it: an enum is its value, and Grafana fills in what is left out.
type Stored<T> = 0 extends 1 & T ? unknown
  : T extends string ? `${T}`
  : T extends (infer Item)[] ? Stored<Item>[]
  : T extends object ? { [Key in keyof T]?: Stored<T[Key]> }
  : T;

type Unit = "none" | "short" | "string" | "percentunit" | "s" | "bps";
type DataSource = { type: "prometheus"; uid: "${datasource}" };

// The schema leaves queries, overrides and the options of transformations open.
type Query = { refId: string; datasource: DataSource; expr: string; range: boolean; instant: boolean; legendFormat?: string; format?: "table"; interval?: string };
type Property =
  | { id: "unit"; value: Unit }
  | { id: "links"; value: { title: string; url: string }[] }
  | { id: "custom.width" | "custom.minWidth"; value: number }
  | { id: "custom.cellOptions"; value: Stored<schema.TableCellOptions> };
type Transformation =
  | { id: "filterFieldsByName"; options: { include: { names: string[] } } }
  | { id: "organize"; options: { indexByName: Record<string, number>; excludeByName: {}; renameByName: Record<string, string> } }
  | { id: "sortBy"; options: { sort: [{ field: string; desc: boolean }] } }
  | { id: "groupingToMatrix"; options: { rowField: string; columnField: string; valueField: string; emptyValue: "null" } };

type Panel<Type, Options, Custom> = Stored<Pick<schema.Panel, "id" | "title" | "description" | "gridPos">> & {
  type: Type;
  datasource: DataSource;
  targets: Query[];
  options: Stored<Options>;
  transformations?: Transformation[];
  fieldConfig: {
    defaults: Stored<Omit<schema.FieldConfig, "unit" | "custom">> & { unit: Unit; custom?: Stored<Custom> };
    overrides: { matcher: { id: "byName"; options: string }; properties: Property[] }[];
  };
};

export type Dashboard = Stored<Omit<schema.Dashboard, "panels">> & {
  panels: (
    | Panel<"stat", stat.Options, never>
    | Panel<"state-timeline", timeline.Options, timeline.FieldConfig>
    | Panel<"table", table.Options, table.FieldConfig>
    | Panel<"timeseries", graph.Options, graph.FieldConfig>
  )[];
};
