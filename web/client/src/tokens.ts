// What can be read from a token without asking the cluster, and the tokens of guests.

const GUEST_NAME_MAX_BYTES = 64;
const GUEST_SECRET = /^[\w-]{16,64}$/;

const toBase64Url = (bytes: Uint8Array) => btoa(String.fromCharCode(...bytes)).replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', '');

function fromBase64Url(text: string): string {
  const binary = atob(text.replaceAll('-', '+').replaceAll('_', '/'));
  return new TextDecoder().decode(Uint8Array.from(binary, (character) => character.charCodeAt(0)));
}

/** 22 random characters of base64url. Keep a guest's, and they stay the same user. */
export const randomSecret = (): string => toBase64Url(crypto.getRandomValues(new Uint8Array(16)));

export const isLinkToken = (token: string): boolean => token.startsWith('rl_');

/** The token with which a link's user acts under `name`. Throws a RangeError for a name of more than 64 bytes. */
export function guestToken(linkToken: string, name: string, secret: string = randomSecret()): string {
  const bytes = new TextEncoder().encode(name);
  if (!isLinkToken(linkToken) || linkToken.includes('.')) throw new RangeError('a guest needs the token of a link');
  if (!bytes.length || bytes.length > GUEST_NAME_MAX_BYTES || /\p{Cc}/u.test(name)) {
    throw new RangeError(`a guest's name needs 1 to ${GUEST_NAME_MAX_BYTES} bytes of UTF-8, and no control characters`);
  }
  if (!GUEST_SECRET.test(secret)) throw new RangeError("a guest's secret needs 16 to 64 characters of base64url");
  return `${linkToken}.${secret}.${toBase64Url(bytes)}`;
}

/** The address that opens a link in the editor. The token is in the fragment, which browsers send nowhere. */
export const linkUrl = (endpoint: string, linkToken: string): string => new URL(`/#link=${linkToken}`, endpoint).href;

/** Takes `guest:HASH:NAME` and `link:ID` apart. A guest's name is only what the guest says. */
export function describeUser(user: string): { kind: 'user' | 'guest' | 'link'; name: string } {
  const guest = /^guest:[^:]*:(.*)$/s.exec(user);
  if (guest) return { kind: 'guest', name: guest[1] ?? '' };
  return { kind: user.startsWith('link:') ? 'link' : 'user', name: user };
}

/** Unverified, so only good for timing a refresh and for naming stored edits. */
export function claimsOf(token: string): { sub?: unknown; exp?: unknown; iat?: unknown } {
  try {
    return isLinkToken(token) ? {} : { ...(JSON.parse(fromBase64Url(token.split('.')[1] ?? '')) as object) };
  } catch {
    return {};
  }
}

/** Equal for the tokens of one user. A link is hashed (FNV-1a), to keep it out of the storage. */
export function userKeyOf(token: string): string {
  const { sub } = claimsOf(token);
  if (typeof sub === 'string') return `user:${sub}`;
  let hash = 0xcbf29ce484222325n;
  for (const byte of new TextEncoder().encode(token)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return `link:${hash.toString(36)}`;
}
