export { capture } from "./capture.js";
export { Connection } from "./connection.js";
export { Mouth } from "./mouth.js";
