// A GPU kernel with several address spaces.
typedef float float4 __attribute__((ext_vector_type(4)));

static float weigh(float4 value, constant float *weights) { return value.x * weights[0] + value.w * weights[1]; }

kernel void blur(global float4 *in, global float *out, constant float *weights, int count) {
  local float shared[16];
  float own[4];
  for (int i = 0; i < 4; i++)
    own[i] = weigh(in[count + i], weights);
  shared[count & 15] = own[count & 3];
  *out = shared[3];
}
