// One player's seat in a session, kept alive across broken connections, moved relays and expiring tickets.

/** @import { contentv1, Init, sessionv1, wire } from "./types.gen.js" */
/** @import { Change } from "./world.js" */

import { Api } from "./api.js";
import { StagecrewError } from "./errors.js";
import { RelayStream } from "./relay.js";
import { Backoff, retry, sleep } from "./retry.js";
import { MismatchError } from "./verdict.js";
import { World } from "./world.js";

/**
 * What the game does for the player. An exception from any of these but `load` ends the player, and `closed` gives it.
 * @typedef {object} Options
 * @property {string} url the session service's HTTP address
 * @property {(decision: sessionv1.Decision, plan: contentv1.Plan, signal: AbortSignal) => void | Promise<void>} [load]
 *   Loads each decision, one at a time; the signal aborts when a newer one comes. Its outcome is reported to the session.
 * @property {(change: Change) => void} [onChange] called after each change to the world
 * @property {(world: World) => void} [onFrame] called after each whole frame
 * @property {(verdict: contentv1.Verdict | undefined) => void} [onVerdict] the player no longer matches, or matches again
 * @property {(connected: boolean, cause?: Error) => void} [onConnection] the relay's stream came up or went down
 * @property {number} [bytesPerSecond] the most that the relay should send
 */

/**
 * @typedef {object} Invitation
 * @property {string} invitation the token that the game server or the matchmaker got from Invite
 * @property {Init<contentv1.Install>} install
 * @property {Init<contentv1.Build>} [manifest] the build's components, sent only if a verdict asks for them
 * @property {AbortSignal} [signal] gives up joining; by default that happens after 30 seconds
 */

const JOIN_TIMEOUT_MS = 30_000;
/** The bounds on the wait before a renewal, which keep a wrong clock from doing harm. */
const [SOONEST_RENEWAL_MS, LATEST_RENEWAL_MS] = [5000, 120_000];
/** Besides temporary errors, these are cured by connecting again. */
const RECONNECT_REASONS = new Set(["INTERNAL", "TOO_SLOW", "TICKET_EXPIRED"]);
const GONE_REASONS = new Set(["SEAT_GONE", "SESSION_ENDED", "NOT_A_MEMBER", "SESSION_NOT_FOUND"]);
const EXPLANATION_WAIT_MS = 5000;

export class Player {
  world = new World();
  /** @type {sessionv1.Session | undefined} the session as last heard of */
  session;
  /** @type {contentv1.Verdict | undefined} set while the install doesn't match */
  verdict;
  /** @type {Promise<Error | undefined>} why the player ended; undefined after `leave` or `close` */
  closed;

  #api;
  #options;
  #relay = new RelayStream();
  #life = new AbortController();
  /** Each is aborted when its subject changes. */
  #assignment = new AbortController();
  #decision = new AbortController();
  /** @type {Promise<void>} the last load in line */
  #loading = Promise.resolve();

  /**
   * Joins with an invitation. It throws a MismatchError if the install can't play.
   * @param {Options & Invitation} options
   */
  static async join(options) {
    const { url, invitation, install, manifest, signal = AbortSignal.timeout(JOIN_TIMEOUT_MS) } = options;
    const api = new Api(url, invitation);
    const ask = async (/** @type {Init<contentv1.Install>} */ install) => {
      const request = { players: [{ install }], requestId: crypto.getRandomValues(new Uint32Array(4)).join("-") };
      return (await retry(() => api.call("Join", request, signal), signal)).admissions[0];
    };
    let admission = await ask(install);
    if (admission.verdict?.manifestRequired && manifest) admission = await ask({ ...install, build: { manifest } });
    if (!admission.ticket) throw new MismatchError(/** @type {contentv1.Verdict} */ (admission.verdict));
    return new Player(admission.ticket.token, options);
  }

  /**
   * Takes up the seat of a player who has been admitted, as by a matchmaker.
   * @param {string} ticket the member's token
   * @param {Options} options
   */
  constructor(ticket, options) {
    this.#api = new Api(options.url, ticket);
    this.#options = options;
    const { signal } = this.#life;
    this.closed = new Promise((resolve) => signal.addEventListener("abort", () => resolve(signal.reason ?? undefined)));
    this.#watch().catch((error) => this.#life.abort(error));
    for (const task of [this.#stream(), this.#keepTicket()]) task.catch((error) => this.#fail(error));
  }

  /** The current token. A page can keep it, to take the seat up again after a reload. */
  get ticket() {
    return this.#api.token;
  }

  /**
   * Sends an input to the authority, at most once. A string goes as UTF-8.
   * @param {Uint8Array | string} input
   * @returns {bigint | undefined} its number, to compare with `world.lastInput`; undefined if there is no connection
   */
  send(input) {
    return this.#relay.send(typeof input === "string" ? new TextEncoder().encode(input) : input);
  }

  /**
   * Tells the session that the install has changed. If it now matches, the player loads the decision and plays on.
   * @param {Init<contentv1.Install>} install
   */
  async updateInstall(install) {
    return (await this.#persist((signal) => this.#api.call("UpdateInstall", { install }, signal))).verdict;
  }

  /** Gives up the seat. */
  async leave() {
    this.close();
    await this.#api.call("Leave", {});
  }

  /** Disconnects, and keeps the seat. */
  close() {
    this.#life.abort(null);
  }

  /**
   * Others may learn first that the seat is gone, but only the watch learns why, so it gets a moment to say.
   * @param {unknown} error
   */
  async #fail(error) {
    if (error instanceof StagecrewError && GONE_REASONS.has(error.reason)) {
      await sleep(EXPLANATION_WAIT_MS, this.#life.signal).catch(() => {});
    }
    this.#life.abort(error);
  }

  /**
   * Repeats a call through outages, renewing the ticket if it expired meanwhile.
   * @template T
   * @param {(signal: AbortSignal) => Promise<T>} call
   * @returns {Promise<T>}
   */
  async #persist(call, signal = this.#life.signal) {
    for (;;) {
      try {
        return await retry(() => call(signal), signal);
      } catch (error) {
        if (!(error instanceof StagecrewError && error.reason === "TICKET_EXPIRED")) throw error;
        await retry(() => this.#renew(), signal);
      }
    }
  }

  async #renew() {
    const { ticket } = await this.#api.call("RenewTicket", {}, this.#life.signal);
    this.#api.token = ticket?.token ?? "";
    return Date.parse(ticket?.expireTime ?? "");
  }

  async #keepTicket() {
    const { signal } = this.#life;
    for (let wait = SOONEST_RENEWAL_MS; ; ) {
      await sleep(wait, signal);
      const expiry = await retry(() => this.#renew(), signal);
      wait = Math.min(Math.max((expiry - Date.now()) / 2, SOONEST_RENEWAL_MS), LATEST_RENEWAL_MS);
    }
  }

  #watch() {
    return this.#persist(async (signal) => {
      for await (const change of this.#api.follow("WatchSession", {}, signal)) this.#observe(change);
    });
  }

  /** @param {sessionv1.WatchSessionResponse} change */
  #observe({ session, members: [member], departures: [departure], ending }) {
    if (ending) throw new StagecrewError("not_found", "SESSION_ENDED", ending.reason || "The session has ended.");
    if (departure) throw new StagecrewError("permission_denied", "SEAT_GONE", departure.reason || "The seat is gone.");
    const playable = () => (this.verdict?.canPlay === false ? undefined : this.session?.decision?.revision);
    const [revision, generation, verdict] = [playable(), this.session?.relay?.generation, this.verdict];
    this.session = session ?? this.session;
    if (member) this.verdict = member.verdict;

    if (JSON.stringify(this.verdict) !== JSON.stringify(verdict)) this.#options.onVerdict?.(this.verdict);
    if (this.session?.relay?.generation !== generation)
      this.#assignment.abort(
        new StagecrewError("unavailable", "SESSION_MOVED", "The session has moved to another relay."),
      );
    if (playable() === revision) return;
    this.#decision.abort();
    this.#decision = new AbortController();
    const decision = this.session?.decision;
    if (!decision || !playable()) return;
    const signal = AbortSignal.any([this.#life.signal, this.#decision.signal]);
    this.#loading = this.#loading
      .then(() => this.#load(decision, signal))
      .catch((error) => {
        if (!signal.aborted) this.#fail(error);
      });
  }

  /**
   * @param {sessionv1.Decision} decision
   * @param {AbortSignal} signal
   */
  async #load(decision, signal) {
    const report = async (/** @type {sessionv1.Phase} */ phase, failure = "") => {
      const request = { revision: decision.revision, phase, failure };
      // A report that is refused, as by a full store, is no cause to stop playing.
      await this.#persist(() => this.#api.call("ReportMember", request, signal), signal).catch(() => {});
      signal.throwIfAborted();
    };
    const { revision, plan } = await this.#persist(() => this.#api.call("GetPlan", {}, signal), signal);
    if (revision !== decision.revision || !plan) return; // the watch is about to bring the newer one
    await report("PHASE_LOADING");
    try {
      await this.#options.load?.(decision, plan, signal);
    } catch (error) {
      await report("PHASE_FAILED", String(error).slice(0, 250).toWellFormed());
      return;
    }
    await report("PHASE_READY");
  }

  /** Stays connected to whichever relay the session is on. It needs no control plane to reconnect to the same one. */
  async #stream() {
    const backoff = new Backoff();
    let connected = false;
    const receive = (/** @type {wire.ViewResponse} */ { welcome, frame }) => {
      if (welcome) {
        connected = true;
        this.#options.onConnection?.(true);
      }
      if (!frame) return;
      this.world.apply(frame, this.#options.onChange);
      if (frame.synced) backoff.reset();
      this.#options.onFrame?.(this.world);
    };
    while (!this.#life.signal.aborted) {
      this.#assignment = new AbortController();
      const signal = AbortSignal.any([this.#life.signal, this.#assignment.signal]);
      const url = this.session?.relay?.websocketUrl;
      try {
        if (url)
          await this.#relay.connect(
            url,
            { ticket: this.ticket, bytesPerSecond: this.#options.bytesPerSecond },
            receive,
            signal,
          );
      } catch (error) {
        if (!(error instanceof StagecrewError && (error.temporary || RECONNECT_REASONS.has(error.reason)))) throw error;
        if (connected) this.#options.onConnection?.(false, error);
        connected = false;
        if (error.reason === "TICKET_EXPIRED") await this.#renew().catch(() => {}); // #keepTicket keeps trying
      }
      await backoff.wait(signal).catch(() => {}); // a new assignment cuts the wait short
    }
  }
}
