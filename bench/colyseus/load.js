// The crowd's clients. A few decode everything; the rest only count, so that one core carries them all.
//
//   node load.js HOST:PORT PLAYERS
//
// It answers each line on standard input with a line of JSON: "start" once all have joined and are
// moving, "count" with the totals so far, and "stop" with whether the decoding clients converged.

import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Callbacks, Client } from "@colyseus/sdk";

const DECODING = 4;

/** @typedef {import("@colyseus/sdk").Room} Room */
/** @typedef {{ id: string, position: number[] }} Placed */

const [address, players] = process.argv.slice(2);
const totals = { frames: 0, bytes: 0, sampledFrames: 0, sampledUpdates: 0 };

/**
 * @param {boolean} decoding
 * @returns {Promise<Room>}
 */
async function join(decoding) {
  const room = await new Client(`ws://${address}`).joinOrCreate("crowd");
  // The SDK has no hook for raw messages, so this goes to its socket.
  const socket = /** @type {{ ws: WebSocket }} */ (/** @type {unknown} */ (room.connection.transport)).ws;
  const decode = socket.onmessage;
  socket.onmessage = (event) => {
    const size = event.data.byteLength;
    totals.frames++;
    totals.bytes += size + (size < 126 ? 2 : 4); // With the WebSocket header.
    if (!decoding) return;
    totals.sampledFrames++;
    decode?.call(socket, event);
  };
  if (decoding) {
    const callbacks = Callbacks.get(room);
    callbacks.onAdd("players", (player) => {
      callbacks.onChange(/** @type {import("@colyseus/schema").Schema} */ (player), () => totals.sampledUpdates++);
    });
  }
  return room;
}

/**
 * @param {Room} room
 * @param {Placed[]} world
 */
function mirrors({ state }, world) {
  return (
    state.players.size === world.length &&
    world.every(({ id, position }) => {
      const player = state.players.get(id);
      return player && [player.x, player.y, player.z].every((part, axis) => part === Math.fround(position[axis]));
    })
  );
}

/** @type {Room[]} */
const rooms = [];

/** @type {Record<string, () => Promise<object>>} */
const commands = {
  async start() {
    for (let i = 0; i < Number(players); i++) rooms.push(await join(i < DECODING));
    rooms[0].send("start");
    return totals;
  },
  async count() {
    return totals;
  },
  async stop() {
    /** @type {Placed[]} */
    const world = await new Promise((resolve) => {
      rooms[0].onMessage("world", resolve);
      rooms[0].send("stop");
    });
    const converged = () => rooms.slice(0, DECODING).every((room) => mirrors(room, world));
    for (let tries = 0; tries < 100 && !converged(); tries++) await sleep(50);
    return { converged: converged() };
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await commands[line]()));
}
process.exit(0);
