#include "state/extent.h"

#include "ot/json0/path.h"

bool extents_overlap(const struct extent *a, const struct extent *b)
{
    if (extent_is_path(a))
        return json0_path_contains(a->path, b->path) || json0_path_contains(b->path, a->path);
    return a->range.start < b->range.end && b->range.start < a->range.end;
}

bool extents_equal(const struct extent *a, const struct extent *b)
{
    return a->range.start == b->range.start && a->range.end == b->range.end &&
           a->is_whole == b->is_whole && bytes_equal(a->path, b->path);
}

void extent_pack(struct buffer *out, const struct extent *extent)
{
    pack_uint(out, extent->range.start);
    pack_uint(out, extent->range.end);
    pack_bool(out, extent->is_whole);
    pack_binary(out, extent->path);
}

struct extent extent_read(struct fields *fields)
{
    struct extent extent;
    extent.range.start = fields_uint(fields);
    extent.range.end = fields_uint(fields);
    extent.is_whole = fields_bool(fields);
    extent.path = fields_bytes(fields);
    return extent;
}
