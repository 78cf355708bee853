// LLVM moves `run` into a new function to drop its unused argument, while a table holds its blocks' addresses.
static __attribute__((noinline)) int run(int unused, const int *start, const char *code) {
  static void *const table[] = {&&step, &&stop};
  int value = *start;
  goto *table[*code++];
step:
  value += 3;
  goto *table[*code++];
stop:
  return value;
}

int total[4];

int interpret(const char *code, int start) { return total[start & 3] = run(0, &start, code); }
