// Short names for the API's answers. `npm run check` makes schema.d.ts from openapi.json.

import type { components } from "./schema";

type Schemas = components["schemas"];

export type Budget = Schemas["Budget"];
export type Caller = Schemas["Caller"];
export type Changed = Schemas["Changed"];
export type ClusterNode = Schemas["Node"];
export type Explanation = Schemas["Explanation"];
export type Job = Schemas["Job"];
export type JobEvent = Schemas["Event"];
export type JobPage = Schemas["JobPage"];
export type Moment = Schemas["Moment"];
export type NodeInFull = Schemas["NodeInFull"];
export type Plan = Schemas["Plan"];
export type PlannedRun = Plan["jobs"][number];
export type Queue = Schemas["Queue"];
export type Reservation = Schemas["Reservation"];
export type Retried = Schemas["Retried"];
export type Server = Schemas["Server"];
export type Share = Schemas["Share"];
export type State = Job["state"];
export type StateCounts = Summary["jobs"];
export type Status = Schemas["Status"];
export type Submitted = Schemas["Submitted"];
export type Summary = Schemas["Summary"];
export type Usage = Schemas["Usage"];
export type UseSample = Schemas["UseSample"];
