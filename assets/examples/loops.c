// The source of loops.ll. That file is made by the oldest supported clang, so that every LLVM reads it:
//   clang-14 -O2 -Xclang -disable-llvm-passes -fno-discard-value-names -fno-ident -S -emit-llvm loops.c

struct pixel {
  unsigned char red, green, blue;
};

static const int weights[3] = {77, 150, 29};

static int clamp(int value, int low, int high) { return value < low ? low : value > high ? high : value; }

static int luma(const struct pixel *p) {
  return (p->red * weights[0] + p->green * weights[1] + p->blue * weights[2]) >> 8;
}

void brighten(unsigned char *restrict out, const struct pixel *restrict in, int count, int lift) {
  for (int i = 0; i < count; i++)
    out[i] = clamp(luma(&in[i]) + lift, 0, 255);
}

int dot(const int *a, const int *b, int count) {
  int sum = 0;
  for (int i = 0; i < count; i++)
    sum += a[i] * b[i];
  return sum;
}

void clear(int *values, int count) {
  for (int i = 0; i < count; i++)
    values[i] = 0;
}

int triangle(int n) { return n <= 0 ? 0 : n + triangle(n - 1); }
