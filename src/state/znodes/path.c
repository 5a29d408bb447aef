#include "state/znodes/path.h"

/* Moves past one character. False unless it is UTF-8 that ZooKeeper allows, which leaves out
 * control characters, those for private use, and all from U+FFF0 on. */
static bool take_character(struct bytes *text)
{
    uint8_t first = (uint8_t)text->data[0];
    size_t size = first < 0x80 ? 1 : first < 0xe0 ? 2 : 3;
    if (size > text->size || (first & 0xc0) == 0x80 || first >= 0xf0)
        return false;
    uint32_t point = size == 1 ? first : first & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if (((uint8_t)text->data[i] & 0xc0) != 0x80)
            return false;
        point = point << 6 | ((uint8_t)text->data[i] & 0x3fU);
    }
    *text = bytes_from(*text, size);
    if (size == 1)
        return point >= ' ' && point != 0x7f;
    if (size == 2)
        return point >= 0xa0;
    return (point >= 0x800 && point < 0xd800) || (point >= 0xf900 && point < 0xfff0);
}

static bool name_is_valid(struct bytes name)
{
    if (!name.size || bytes_equal(name, BYTES(".")) || bytes_equal(name, BYTES("..")))
        return false;
    while (name.size)
        if (!take_character(&name))
            return false;
    return true;
}

bool znode_path_is_valid(struct bytes path)
{
    if (!bytes_start_with(path, ROOT_PATH) || path.size > ZNODE_PATH_MAX_BYTES)
        return false;
    for (struct bytes rest = bytes_from(path, 1); rest.size;)
        if (!name_is_valid(bytes_split(&rest, '/')))
            return false;
    return path.size == 1 || path.data[path.size - 1] != '/';
}

bool znode_path_is_system(struct bytes path)
{
    return bytes_start_with(path, SYSTEM_PATH) &&
           (path.size == SYSTEM_PATH.size || path.data[SYSTEM_PATH.size] == '/');
}

struct bytes znode_path_name(struct bytes path)
{
    const char *slash = path.size ? memrchr(path.data, '/', path.size) : NULL;
    return slash ? bytes_from(path, (size_t)(slash - path.data) + 1) : path;
}

struct bytes znode_path_parent(struct bytes path)
{
    size_t size = path.size - znode_path_name(path).size;
    return (struct bytes){path.data, size > 1 ? size - 1 : size};
}
