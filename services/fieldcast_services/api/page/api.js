// Addresses are relative, so the page also works below a path of a proxy.

export class Refused extends Error {
  constructor(status, reason) {
    super(reason);
    this.status = status;
  }
}

export async function get(address, headers = {}) {
  const reply = await fetch(address, { headers }).catch(() => {
    throw new Refused(0, "The server does not answer.");
  });
  if (reply.ok) return reply.json();
  const body = await reply.json().catch(() => ({}));
  throw new Refused(reply.status, body.reason ?? `The server answers ${reply.status}.`);
}

export const addressOf = (region, ...parts) => ["v1/regions", ...[region.name, ...parts].map(encodeURIComponent)].join("/");
