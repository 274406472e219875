// A client's copy of the world, built from frames in the compact encoding. docs/wire-format.md is its specification.

/** @import { wire } from "./types.gen.js" */
/** @import { Pose } from "./pose.js" */

import { compose, NO_ROTATION, ORIGIN, unpackRotation } from "./pose.js";
import { plainValue } from "./values.js";

/**
 * What has just happened to the world. Its tick and time say when the authority did it.
 * @typedef {object} Change
 * @property {"enter" | "update" | "leave" | "delete" | "event"} kind
 * @property {WorldObject | undefined} object undefined only for an event without one
 * @property {bigint} tick
 * @property {bigint} timeMicros
 * @property {boolean} moved
 * @property {boolean} reparented reset the object's interpolation
 * @property {string[]} set the properties with new values
 * @property {string[]} forgotten the properties whose channel the player has left
 * @property {{name: string, value: unknown}} [event]
 */

/** @typedef {{object: WorldObject, type: wire.CompactType, units: number[]}} Entry */

const [STEPS, ROTATION, EXACT_ROTATION, AGES] = [1, 2, 4, 8];

/** @type {Record<wire.ChangeKind, Change["kind"]>} */
const KINDS = {
  CHANGE_KIND_UNSPECIFIED: "update",
  CHANGE_KIND_ENTER: "enter",
  CHANGE_KIND_UPDATE: "update",
  CHANGE_KIND_LEAVE: "leave",
  CHANGE_KIND_DELETE: "delete",
  CHANGE_KIND_EVENT: "event",
};

/** What the player knows of an object. Its position and rotation are replaced, never changed, so they can be kept. */
export class WorldObject {
  owned = false;
  /** Whether the player is within the channel that carries parent, position and rotation. */
  hasPose = false;
  /** @type {WorldObject | undefined} undefined in the world's own frame */
  parent;
  /** @type {wire.Vector} */
  position = ORIGIN;
  /** @type {wire.Quaternion} */
  rotation = NO_ROTATION;
  /** When the authority set the pose. */
  tick = 0n;
  timeMicros = 0n;
  /** @type {Map<string, unknown>} */
  properties = new Map();

  /**
   * @param {bigint} id
   * @param {string} type
   */
  constructor(id, type) {
    this.id = id;
    this.type = type;
  }

  /** @returns {Pose} */
  worldPose() {
    const local = { position: this.position, rotation: this.rotation };
    return this.parent ? compose(this.parent.worldPose(), local) : local;
  }
}

/** Whatever frames it is given, it never holds a pose without its parent's, nor a loop of parents. */
export class World {
  /** @type {Map<bigint, WorldObject>} by id */
  objects = new Map();
  /** The tick and time of the latest frame. */
  tick = 0n;
  timeMicros = 0n;
  /** The last of the player's inputs that the authority has processed. */
  lastInput = 0n;
  /** The id of the object that the player sees from; 0n for none. */
  viewpoint = 0n;
  /** Whether the snapshot is complete. */
  synced = false;

  /** @type {Map<number, Entry>} by handle */
  #entries = new Map();
  /** @type {Map<WorldObject, number>} how many children each parent has */
  #children = new Map();
  /** @type {Map<number, wire.CompactType>} */
  #types = new Map();

  /**
   * Applies a frame, calling `visit` after each change. After an error the world is out of step until the next snapshot.
   * @param {wire.Frame} frame
   * @param {(change: Change) => void} [visit]
   */
  apply(frame, visit = () => {}) {
    if (frame.changes.length) throw new RangeError("the frame is in the plain encoding");
    [this.tick, this.timeMicros] = [frame.tick, frame.timeMicros];
    if (frame.snapshot) this.#forgetAll(visit);
    this.lastInput = frame.lastInput ?? this.lastInput;
    this.viewpoint = frame.viewpoint ?? this.viewpoint;
    if (frame.compact) {
      for (const type of frame.compact.types) this.#types.set(type.id, type);
      this.#applyMoves(frame.compact, visit);
      for (const change of frame.compact.changes) visit(this.#applyChange(change));
    }
    this.synced ||= frame.synced;
  }

  /**
   * Makes every object leave, children first.
   * @param {(change: Change) => void} visit
   */
  #forgetAll(visit) {
    [this.synced, this.viewpoint] = [false, 0n];
    for (const first of this.objects.values()) {
      /** @type {WorldObject | undefined} */
      let object = first;
      for (; object && !this.#children.has(object); object = object.parent) {
        this.#remove(object);
        visit(this.#begin("leave", object));
      }
    }
    this.#entries.clear();
    this.#types.clear();
  }

  /**
   * @param {wire.CompactChanges} compact
   * @param {(change: Change) => void} visit
   */
  #applyMoves(compact, visit) {
    const [steps, ages] = [new Column(compact.steps), new Column(compact.ages)];
    const [rotations, exactRotations] = [new Column(compact.rotations), new Column(compact.exactRotations)];
    for (const move of compact.moves) {
      const entry = this.#entry(Number(move >> 4n));
      const [{ object }, flags] = [entry, Number(move & 15n)];
      if (!object.hasPose) throw new RangeError(`object ${object.id} moves, but has no pose`);
      if (flags & STEPS)
        place(
          entry,
          steps.take(3).map((step, axis) => entry.units[axis] + Number(step)),
        );
      if (flags & ROTATION) object.rotation = unpackRotation(rotations.take(3));
      if (flags & EXACT_ROTATION) object.rotation = quaternion(exactRotations.take(4));
      visit(markMoved(object, this.#begin("update", object, flags & AGES ? ages.take(2) : undefined)));
    }
    for (const column of [steps, ages, rotations, exactRotations]) column.end();
  }

  /** @param {wire.CompactChange} wired */
  #applyChange(wired) {
    const kind = KINDS[wired.kind];
    if (!kind) throw new RangeError(`unknown kind of change ${wired.kind}`);
    const ages = [wired.tickAge, wired.timeAge];
    if (kind === "event") {
      const object = wired.handle ? this.#entry(wired.handle).object : undefined;
      return { ...this.#begin(kind, object, ages), event: { name: wired.event, value: plainValue(wired.eventValue) } };
    }
    const entry = kind === "enter" ? this.#enter(wired) : this.#entry(wired.handle);
    const change = this.#begin(kind, entry.object, ages);
    if (kind === "leave" || kind === "delete") {
      this.#remove(entry.object);
      this.#entries.delete(wired.handle);
    } else {
      this.#update(entry, wired, change);
    }
    return change;
  }

  /**
   * @param {Change["kind"]} kind
   * @param {WorldObject | undefined} object
   * @param {bigint[]} [ages]
   * @returns {Change}
   */
  #begin(kind, object, [tickAge, timeAge] = [0n, 0n]) {
    const [tick, timeMicros] = [BigInt.asUintN(64, this.tick - tickAge), BigInt.asIntN(64, this.timeMicros - timeAge)];
    return { kind, object, tick, timeMicros, moved: false, reparented: false, set: [], forgotten: [] };
  }

  /** @param {number} handle */
  #entry(handle) {
    const entry = this.#entries.get(handle);
    if (!entry) throw new RangeError(`handle ${handle} has not entered`);
    return entry;
  }

  /** @param {wire.CompactChange} wired */
  #enter({ handle, id, type: typeId }) {
    const type = this.#types.get(typeId);
    if (!type) throw new RangeError(`type ${typeId} has not been defined`);
    if (!handle || !id || this.#entries.has(handle) || this.objects.has(id)) {
      throw new RangeError(`object ${id} cannot enter: its id or handle is zero or taken`);
    }
    const entry = { object: new WorldObject(id, type.name), type, units: [0, 0, 0] };
    this.#entries.set(handle, entry);
    this.objects.set(id, entry.object);
    return entry;
  }

  /**
   * The object keeps its last state, for the visitor.
   * @param {WorldObject} object
   */
  #remove(object) {
    if (this.#children.has(object)) throw new RangeError(`object ${object.id} goes before its children`);
    this.#countChild(object.parent, -1);
    this.objects.delete(object.id);
  }

  /**
   * @param {Entry} entry
   * @param {wire.CompactChange} wired
   * @param {Change} change
   */
  #update(entry, wired, change) {
    const { object, type } = entry;
    if (wired.parent !== undefined) {
      this.#attach(entry, wired);
      markMoved(object, change).reparented = wired.reparented;
    }
    if (wired.forgetPose) {
      if (this.#children.has(object)) throw new RangeError(`object ${object.id} loses its pose before its children`);
      this.#countChild(object.parent, -1);
      Object.assign(object, { hasPose: false, parent: undefined, position: ORIGIN, rotation: NO_ROTATION });
    }
    const nameOf = (/** @type {number} */ index) => {
      if (index >= type.properties.length) throw new RangeError(`type ${type.name} has no property ${index}`);
      return type.properties[index];
    };
    for (const { index, value } of wired.properties) {
      object.properties.set(nameOf(index), plainValue(value));
      change.set.push(nameOf(index));
    }
    change.forgotten = wired.forgetProperties.map(nameOf).filter((name) => object.properties.delete(name));
    object.owned = wired.owned ?? object.owned;
  }

  /**
   * @param {Entry} entry
   * @param {wire.CompactChange} wired
   */
  #attach(entry, { parent: handle, position, rotation, exactRotation }) {
    const { object } = entry;
    if (position.length !== 3 || ![0, 3].includes(rotation.length) || ![0, 4].includes(exactRotation.length)) {
      throw new RangeError(`the pose of object ${object.id} has the wrong count of numbers`);
    }
    const parent = handle ? this.#entry(handle).object : undefined;
    if (parent && !parent.hasPose) throw new RangeError(`the pose of object ${object.id}'s parent is unknown`);
    for (let ancestor = parent; ancestor; ancestor = ancestor.parent) {
      if (ancestor === object) throw new RangeError(`object ${object.id} would be its own ancestor`);
    }
    this.#countChild(object.parent, -1);
    this.#countChild(parent, 1);
    Object.assign(object, { hasPose: true, parent, rotation: NO_ROTATION });
    place(entry, position.map(Number));
    if (exactRotation.length) object.rotation = quaternion(exactRotation);
    else if (rotation.length) object.rotation = unpackRotation(rotation);
  }

  /**
   * @param {WorldObject | undefined} parent
   * @param {number} difference
   */
  #countChild(parent, difference) {
    if (!parent) return;
    const count = (this.#children.get(parent) ?? 0) + difference;
    if (count) this.#children.set(parent, count);
    else this.#children.delete(parent);
  }
}

/**
 * Units stay whole numbers below 2^53, so adding steps to them never drifts.
 * @param {Entry} entry
 * @param {number[]} units
 */
function place(entry, units) {
  const [x, y, z] = units.map((count) => count * entry.type.precision);
  [entry.units, entry.object.position] = [units, { x, y, z }];
}

/**
 * @param {WorldObject} object
 * @param {Change} change
 */
function markMoved(object, change) {
  [object.tick, object.timeMicros, change.moved] = [change.tick, change.timeMicros, true];
  return change;
}

const quaternion = (/** @type {number[]} */ [x, y, z, w]) => ({ x, y, z, w });

/**
 * One of the packed lists from which moves take their numbers.
 * @template T
 */
class Column {
  #numbers;
  #at = 0;

  /** @param {T[]} numbers */
  constructor(numbers) {
    this.#numbers = numbers;
  }

  /** @param {number} count */
  take(count) {
    this.#at += count;
    if (this.#at > this.#numbers.length) this.end();
    return this.#numbers.slice(this.#at - count, this.#at);
  }

  end() {
    if (this.#at !== this.#numbers.length) throw new RangeError("the columns do not match the moves");
  }
}
