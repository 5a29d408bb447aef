// These packages ship no types. stock.ts and socket.ts say what is used of them.
declare module 'sharedb/lib/client/index.js';
declare module 'rich-text/lib/type.js';
declare module 'ot-text/lib/text.js';
declare module 'ws';
