/* stop: lets a target go on where the product stops its process on purpose, with fatal or quit.
 * Outside stop_catch, either of them counts as a crash. */
#pragma once

/* Returns NULL, or the last words of an action that stopped. All that it had allocated is then
 * freed, as by the end of a process, so it must not grow anything that outlives it. */
const char *stop_catch(void (*action)(void *context), void *context);
