// ESP32 packets as people's scripts keep them: rows of a table, or JSON objects, one on a line.
// Python works out from the start of a file what its columns are. C reads the rows.
#pragma once
#include "decoder.h"

#define TABLE_BOARDS 64
#define TABLE_NAME_BYTES 32

enum role {
    ROLE_STORED,  // pairs, as the chip stores them
    ROLE_PAIRS,   // real first
    ROLE_REAL,
    ROLE_IMAGINARY,
    ROLE_AMPLITUDE,
    ROLE_PHASE,
    ROLE_TIME,  // The roles before this one hold arrays.
    ROLE_SENDER,
    ROLE_BOARD,
    ROLE_RSSI,
    ROLE_CHANNEL,
    ROLE_SECONDARY,
    ROLE_STATE,
    ROLE_LENGTH,
    ROLE_NONE
};

enum encoding { ENCODING_DECIMAL, ENCODING_COMPLEX, ENCODING_HEX, ENCODING_BASE64 };

struct column {
    uint8_t role;
    uint8_t decimal;   // the mark in a cell of one number; other marks set off thousands
    int16_t run;       // how many columns from this one on have a place
    bool is_straight;  // Those places follow each other in one array.
    int16_t place;     // in its array, if each value has a column; otherwise -1
};

struct table {
    const struct column *columns;
    int column_count;
    const char *keys;    // JSON: the columns' names, each ended by a zero. Otherwise NULL.
    const char *header;  // a line to pass over
    size_t header_size;
    uint8_t separator;
    int spill;  // the column whose values are not enclosed, and take all surplus fields; or -1

    enum encoding encoding;
    bool unsigned_bytes, decibels;
    float radians;            // in one unit of phase; 0 without phases
    int usual_count;          // of values
    float values_per_length;  // what a length field counts

    bool is_timed;
    double tick_us;     // the time's unit; 0 for dates
    bool wraps;         // at 32 bits
    double per_second;  // if times are whole seconds: how many rows share one

    // What the rows so far have shown.
    int64_t last_us, date_us, second_us;
    int rows_in_second, board_count;
    char boards[TABLE_BOARDS][TABLE_NAME_BYTES];
};

size_t table_scan(struct decoder *decoder, struct table *table, const uint8_t *data, size_t size);

// Writes where each of a row's cells ends, and gives their number.
int table_split(const char *row, size_t size, uint8_t separator, int *ends, int most);
// How single cells read. These give NaN, or no values, for anything else.
double table_number(const char *cell, size_t size, uint8_t decimal);
double table_time_of_day(const char *cell, size_t size);
int table_values(const char *cell, size_t size, enum encoding encoding, float *values, int most);
