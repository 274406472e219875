/** @import { relayv1, wire } from "./types.gen.js" */

/**
 * Unwraps a property's value: null, a boolean, an integer, a number, a string, bytes, {x, y, z}, an array or an object.
 * Integers and bytes stay as they came: a bigint and a Uint8Array from the relay's stream, strings from JSON.
 * @param {wire.Value | relayv1.Value | undefined} value
 * @returns {unknown}
 */
export function plainValue(value = {}) {
  if (value.listValue) return value.listValue.values.map((element) => plainValue(element));
  if (value.mapValue) {
    return Object.fromEntries(
      Object.entries(value.mapValue.values).map(([name, element]) => [name, plainValue(element)]),
    );
  }
  const { boolValue, intValue, doubleValue, stringValue, bytesValue, vectorValue } = value;
  return boolValue ?? intValue ?? doubleValue ?? stringValue ?? bytesValue ?? vectorValue ?? null;
}
