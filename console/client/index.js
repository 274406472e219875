// Stagecrew's client for browsers and Node. docs/integration.md shows it in use.

export { Api } from "./api.js";
export { StagecrewError } from "./errors.js";
export { Player } from "./player.js";
export { describeVerdict, MismatchError } from "./verdict.js";
export { World, WorldObject } from "./world.js";
