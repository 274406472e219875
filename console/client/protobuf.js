// Reads and writes the relay's binary messages, from the generated schema. It knows only the field types that they use.

/** @import { Init, wire } from "./types.gen.js" */

import { enums, messages } from "./schema.gen.js";

/** @typedef {{name: string, type: string, shape: "single" | "optional" | "list" | "map"}} Field */

const [VARINT, FIXED64, DELIMITED, FIXED32] = [0, 1, 2, 5];
const utf8 = { decoder: new TextDecoder("utf-8", { ignoreBOM: true }), encoder: new TextEncoder() };

/** @type {Record<string, {wireType: number, zero: unknown, read: (reader: Reader) => unknown}>} */
const SCALARS = {
  bool: { wireType: VARINT, zero: false, read: (reader) => reader.varint() !== 0n },
  uint32: { wireType: VARINT, zero: 0, read: (reader) => Number(reader.varint()) },
  sint32: { wireType: VARINT, zero: 0, read: (reader) => Number(unzigzag(reader.varint())) },
  uint64: { wireType: VARINT, zero: 0n, read: (reader) => reader.varint() },
  int64: { wireType: VARINT, zero: 0n, read: (reader) => BigInt.asIntN(64, reader.varint()) },
  sint64: { wireType: VARINT, zero: 0n, read: (reader) => unzigzag(reader.varint()) },
  double: { wireType: FIXED64, zero: 0, read: (reader) => reader.double() },
  string: { wireType: DELIMITED, zero: "", read: (reader) => utf8.decoder.decode(reader.delimited()) },
  bytes: { wireType: DELIMITED, zero: new Uint8Array(), read: (reader) => reader.delimited().slice() },
};

const unzigzag = (/** @type {bigint} */ n) => (n >> 1n) ^ -(n & 1n);
const wireTypeOf = (/** @type {string} */ type) => SCALARS[type]?.wireType ?? (type in enums ? VARINT : DELIMITED);

class Reader {
  #bytes;
  #at = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.#bytes = bytes;
  }

  get done() {
    return this.#at === this.#bytes.length;
  }

  /** @param {number} length */
  take(length) {
    if (length > this.#bytes.length - this.#at) throw new RangeError("the message is cut short");
    this.#at += length;
    return this.#bytes.subarray(this.#at - length, this.#at);
  }

  varint() {
    let value = 0n;
    for (let shift = 0n; shift < 70n && !this.done; shift += 7n) {
      const byte = this.#bytes[this.#at++];
      value |= BigInt(byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    throw new RangeError("the message has a broken integer");
  }

  double() {
    const { buffer, byteOffset } = this.take(8);
    return new DataView(buffer, byteOffset).getFloat64(0, true);
  }

  delimited() {
    return this.take(Number(this.varint()));
  }

  /** @param {number} wireType */
  skip(wireType) {
    if (wireType === VARINT) this.varint();
    else if (wireType === DELIMITED) this.delimited();
    else if (wireType === FIXED64 || wireType === FIXED32) this.take(wireType === FIXED64 ? 8 : 4);
    else throw new RangeError(`the message has a field of wire type ${wireType}`);
  }
}

/**
 * Decodes a message from the relay. Fields that a newer relay added are skipped.
 * @param {Uint8Array} bytes
 * @returns {wire.ViewResponse}
 */
export const decodeResponse = (bytes) => decode(messages.ViewResponse, bytes);

/**
 * @param {Record<number, Field>} fields
 * @param {Uint8Array} bytes
 */
function decode(fields, bytes) {
  /** @type {Record<string, any>} */
  const message = {};
  for (const { name, type, shape } of Object.values(fields)) {
    if (shape === "list") message[name] = [];
    else if (shape === "map")
      message[name] = Object.create(null); // a key may well be "__proto__"
    else if (shape === "single") message[name] = SCALARS[type] ? SCALARS[type].zero : enums[type][0];
  }
  for (const reader = new Reader(bytes); !reader.done; ) {
    const tag = Number(reader.varint());
    const [field, wireType] = [fields[tag >>> 3], tag & 7];
    if (!field) {
      reader.skip(wireType);
    } else if (field.shape === "map") {
      const { key, value } = decode(entryFields(field.type), reader.delimited());
      message[field.name][key] = value ?? {};
    } else if (field.shape !== "list") {
      message[field.name] = read(field.type, reader);
    } else if (wireType === wireTypeOf(field.type)) {
      message[field.name].push(read(field.type, reader));
    } else {
      for (const packed = new Reader(reader.delimited()); !packed.done; )
        message[field.name].push(read(field.type, packed));
    }
  }
  return message;
}

/**
 * @param {string} type
 * @returns {Record<number, Field>}
 */
const entryFields = (type) => ({
  1: { name: "key", type: "string", shape: "single" },
  2: { name: "value", type, shape: "optional" },
});

/**
 * @param {string} type
 * @param {Reader} reader
 */
function read(type, reader) {
  if (type in SCALARS) return SCALARS[type].read(reader);
  if (type in messages) return decode(messages[type], reader.delimited());
  const number = Number(reader.varint());
  return enums[type][number] ?? number;
}

/**
 * Encodes a message to the relay.
 * @param {Init<wire.ViewRequest>} request
 */
export const encodeRequest = (request) => Uint8Array.from(encode(messages.ViewRequest, request));

/**
 * @param {Record<number, Field>} fields
 * @param {Record<string, any>} message
 * @returns {number[]}
 */
function encode(fields, message) {
  return Object.entries(fields).flatMap(([number, { name, type, shape }]) => {
    if (message[name] === undefined) return [];
    const tag = varint((Number(number) << 3) | wireTypeOf(type));
    return (shape === "list" ? message[name] : [message[name]]).flatMap((/** @type {any} */ value) =>
      tag.concat(write(type, value)),
    );
  });
}

/**
 * @param {string} type
 * @param {any} value
 */
function write(type, value) {
  if (type === "uint32" || type === "uint64") return varint(value);
  if (type in enums) return varint(Number(Object.entries(enums[type]).find(([, name]) => name === value)?.[0]));
  const bytes =
    type === "string" ? utf8.encoder.encode(value) : type === "bytes" ? value : encode(messages[type], value);
  return varint(bytes.length).concat(Array.from(bytes));
}

/** @param {number | bigint} value */
function varint(value) {
  const bytes = [];
  let rest = BigInt(value);
  for (; rest >= 0x80n; rest >>= 7n) bytes.push(Number(rest & 0x7fn) | 0x80);
  return [...bytes, Number(rest)];
}
