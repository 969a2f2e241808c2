CFLAGS ?= -Os
BUILD = $(CC) -std=gnu99 -Wall -Wextra -Werror $(CPPFLAGS) $(CFLAGS) -o $@ $(filter %.c,$^) $(LDFLAGS)

all: csi-forwarder pings

csi-forwarder: $(filter-out pings.c,$(wildcard *.[ch]))
	$(BUILD) -pthread

pings: pings.c
	$(BUILD)
