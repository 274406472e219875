/** A refused or failed call. */
export class StagecrewError extends Error {
  /**
   * @param {string} code the gRPC code as Connect spells it, such as "not_found"
   * @param {string} reason the stable name of the cause, such as "SESSION_NOT_FOUND"; empty if there is none
   * @param {string} message a sentence that says what to do
   * @param {Record<string, string>} [metadata]
   */
  constructor(code, reason, message, metadata = {}) {
    super(message);
    this.name = "StagecrewError";
    this.code = code;
    this.reason = reason;
    this.metadata = metadata;
  }

  /** Whether the same call may succeed later. */
  get temporary() {
    return this.code === "unavailable" || this.code === "deadline_exceeded";
  }
}

/**
 * Reads the body of an error response.
 * @param {{code: string, message?: string, details?: {type: string, debug?: any}[]}} body
 */
export function errorFromJson(body) {
  const info = body.details?.find((detail) => detail.type === "google.rpc.ErrorInfo")?.debug;
  return new StagecrewError(body.code, info?.reason ?? "", body.message ?? body.code, info?.metadata);
}

/** @param {unknown} error */
export const isTemporary = (error) => error instanceof StagecrewError && error.temporary;

/**
 * @param {unknown} error
 * @param {string[]} reasons
 */
export const hasReason = (error, ...reasons) => error instanceof StagecrewError && reasons.includes(error.reason);
