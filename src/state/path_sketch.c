#include "state/path_sketch.h"

#include <xxhash.h>

#include "ot/json0/edit.h"

/* The same for steps that are alike, as 1 and "1" are. */
static uint8_t digest_of(struct step step)
{
    size_t index;
    if (step_index(step, &index) && index <= MAX_SAFE_INTEGER)
        return (uint8_t)index;
    struct digits digits;
    struct bytes key = step_key(step, &digits);
    return (uint8_t)XXH3_64bits(key.data, key.size);
}

struct path_sketch path_sketch_make(struct bytes path)
{
    struct path_sketch sketch = {0};
    for (unsigned shift = 0; path.size && shift < 64; shift += 8) {
        sketch.digests |= (uint64_t)digest_of(step_take(&path)) << shift;
        sketch.present |= (uint64_t)UINT8_MAX << shift;
    }
    return sketch;
}

struct path_sketch path_sketch_of_component(const struct component *component)
{
    struct json0_edit edit;
    return path_sketch_make(json0_edit_of(component, &edit) ? edit.parent : NO_BYTES);
}
