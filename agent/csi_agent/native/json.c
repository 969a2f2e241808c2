// Packets as JSON objects, or Python's dicts, wherever on a line they start.
#include "rows.h"

enum { MOST_NODES = 16 };

static const struct column *column_named(const struct table *table, struct text key) {
    const char *name = table->keys;
    for (int i = 0; i < table->column_count; i++) {
        size_t size = strlen(name);
        if (size == size_of(key) && !memcmp(name, key.at, size)) return table->columns + i;
        name += size + 1;
    }
    return NULL;
}

static void skip_spaces(struct text *text) {
    while (text->at < text->end && *text->at == ' ') text->at++;
}

// Takes a string in either kind of quotes off the front, and gives what is inside them.
static struct text take_string(struct text *rest) {
    struct text inside = {rest->at + 1, rest->at};
    do inside.end = memchr(inside.end + 1, *rest->at, (size_t)(rest->end - inside.end - 1));
    while (inside.end && inside.end[-1] == '\\');
    rest->at = inside.end ? inside.end + 1 : rest->end;
    return inside.end ? inside : (struct text){rest->end, rest->end};
}

// Takes a member's value, unless it holds objects, which are to be looked into.
static bool take_member(struct text *rest, struct text *value) {
    skip_spaces(rest);
    if (rest->at == rest->end || *rest->at == '{') return false;
    if (*rest->at == '"' || *rest->at == '\'') return *value = take_string(rest), true;
    const uint8_t *end = rest->at;
    if (*end == '[') {
        struct text inside = {end + 1, rest->end};
        skip_spaces(&inside);
        if (inside.at < inside.end && *inside.at == '{') return false;
        if (!(end = cell_closed(*rest))) end = rest->end;
    } else {
        while (end < rest->end && *end != ',' && *end != '}') end++;
    }
    *value = (struct text){rest->at, end};
    rest->at = end;
    return true;
}

// Each object in a list of nodes is a packet, and takes what it lacks from the object around it.
static int queue_objects(struct decoder *decoder, struct table *table, struct cells *objects,
                         int count, size_t size) {
    int found = 0;
    for (struct cells *cells = objects; cells < objects + count; cells++) {
        bool has_values = false;
        for (int role = 0; role < ARRAYS; role++)
            has_values |= cells->column[role] && size_of(cells->of[role]) > sizeof "null";
        if (!has_values) continue;
        for (int role = ARRAYS; role < ROLE_NONE; role++)
            if (!cells->column[role])
                cells->of[role] = objects->of[role], cells->column[role] = objects->column[role];
        struct arrays arrays;
        memset(arrays.count, 0, sizeof arrays.count);
        if (!row_queue(decoder, table, cells, &arrays)) skip(decoder, DAMAGED, found ? 0 : size);
        found++;
    }
    return found;
}

void json_scan_line(struct decoder *decoder, struct table *table, struct text line) {
    struct cells objects[1 + MOST_NODES], *cells = objects;
    int depth = 0, count = 0, node_depth = 0, found = 0;
    bool is_member = false;
    for (struct text rest = line; rest.at < rest.end;) {
        uint8_t c = *rest.at;
        if (depth && (c == '"' || c == '\'')) {
            struct text key = take_string(&rest), value;
            skip_spaces(&rest);
            if (rest.at == rest.end || *rest.at != ':') continue;
            rest.at++;
            is_member = !take_member(&rest, &value);
            const struct column *column = is_member ? NULL : column_named(table, key);
            if (column && !cells->column[column->role])
                cells->of[column->role] = value, cells->column[column->role] = column;
            continue;
        }
        rest.at++;
        if (c == '{' && (!depth++ || (!is_member && !node_depth && count <= MOST_NODES))) {
            count = depth == 1 ? 0 : count;
            node_depth = depth == 1 ? 0 : depth;
            *(cells = objects + count++) = (struct cells){0};
        } else if (c == '}' && depth) {
            if (depth-- == node_depth) cells = objects, node_depth = 0;
            if (!depth)
                found += queue_objects(decoder, table, objects, count, found ? 0 : size_of(line));
        }
        is_member &= c == ' ';
    }
    if (!found && depth) row_skip(decoder, line);
    if (!found && !depth) skip(decoder, UNRELATED, size_of(line));
}
