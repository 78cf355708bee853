// Each function has a place for a kind of fault that the plugin `faulty` plants.
struct entry { struct entry *next; long amount; unsigned char kind; };
void audit(const char *what, long amount);

long amount_or_zero(const struct entry *entry) { return entry ? entry->amount : 0; }

unsigned mix(unsigned a, unsigned b) { return (a + b) ^ (a >> 3); }

long widen(short delta, long total) { return total / 3 - delta; }

void book(struct entry *entry, long amount) {
  if (entry->kind > 6)
    audit("odd kind", amount);
  entry->amount = amount;
}

long sum(const long *amounts, int count) {
  long total = 0;
#pragma clang loop unroll(disable) vectorize(disable)
  for (int i = 0; i < count; i++)
    total ^= amounts[i];
  return total;
}
