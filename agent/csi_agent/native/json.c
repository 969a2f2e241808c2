// Packets as JSON objects, or Python's dicts, wherever on a line they start.
#include "rows.h"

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

struct walk {
    struct decoder *decoder;
    struct table *table;
    size_t size;  // to be counted as skipped, at most once
    int found;
};

// An object in a list is a node, which takes what it lacks from the object around it.
static void queue_object(struct walk *walk, struct cells *cells, const struct cells *around) {
    bool has_values = false;
    for (int role = 0; role < ARRAYS; role++)
        has_values |= cells->column[role] && size_of(cells->of[role]) > sizeof "null";
    if (!has_values) return;
    for (int role = ARRAYS; around && role < ROLE_NONE; role++)
        if (!cells->column[role])
            cells->of[role] = around->of[role], cells->column[role] = around->column[role];
    struct arrays arrays;
    memset(arrays.count, 0, sizeof arrays.count);
    if (!row_queue(walk->decoder, walk->table, cells, &arrays))
        skip(walk->decoder, DAMAGED, walk->found ? 0 : walk->size);
    walk->found++;
}

// Takes an object off the front of `rest`, and fills `outer` from it. Gives its number of nodes, or
// -1 if it is not closed. Nodes are queued only if `outer` is already complete.
static int take_object(struct walk *walk, struct text *rest, struct cells *outer,
                       bool is_complete) {
    struct cells node, *cells = outer;
    int depth = 0, node_depth = 0, nodes = 0;
    for (bool is_member = false; rest->at < rest->end;) {
        uint8_t c = *rest->at;
        if (c == '"' || c == '\'') {
            struct text key = take_string(rest), value;
            skip_spaces(rest);
            if (rest->at == rest->end || *rest->at != ':') continue;
            rest->at++;
            is_member = !take_member(rest, &value);
            const struct column *column = is_member ? NULL : column_named(walk->table, key);
            if (column && !cells->column[column->role])
                cells->of[column->role] = value, cells->column[column->role] = column;
            continue;
        }
        rest->at++;
        if (c == '{' && depth++ && !is_member && !node_depth) {
            node_depth = depth, nodes++;
            *(cells = &node) = (struct cells){0};
        } else if (c == '}') {
            if (depth == node_depth && is_complete) queue_object(walk, &node, outer);
            if (depth == node_depth) cells = outer, node_depth = 0;
            if (!--depth) return nodes;
        }
        is_member &= c == ' ';
    }
    return -1;
}

void json_scan_line(struct decoder *decoder, struct table *table, struct text line) {
    struct walk walk = {decoder, table, size_of(line), 0};
    int nodes = 0;
    for (struct text rest = line; nodes >= 0 && (rest.at = memchr(rest.at, '{', size_of(rest)));) {
        struct text again = rest;
        struct cells outer = {0};
        nodes = take_object(&walk, &rest, &outer, false);
        if (nodes >= 0) queue_object(&walk, &outer, NULL);
        if (nodes > 0) take_object(&walk, &again, &outer, true);
    }
    if (!walk.found && nodes < 0) row_skip(decoder, line);
    if (!walk.found && nodes >= 0) skip(decoder, UNRELATED, size_of(line));
}
