CFLAGS ?= -Os

csi-forwarder: $(wildcard *.[ch])
	$(CC) -std=gnu99 -Wall -Wextra -Werror $(CPPFLAGS) $(CFLAGS) -o $@ $(filter %.c,$^) $(LDFLAGS) -pthread
