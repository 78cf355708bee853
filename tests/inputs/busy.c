// Its time is in a sum that needs reassociation, a division, a thread, a child process and a shared library.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N = 1024 };
float a[N], b[N];
unsigned keys[N];
long rounds;
unsigned long in_library(long rounds);

__attribute__((noinline)) float dot(int n) {
  float sum = 0;
  for (int i = 0; i < n; i++)
    sum += a[i] * b[i];
  return sum;
}

static unsigned fold(unsigned hash, unsigned key, unsigned modulus) {
  return (hash * 31 + key) % modulus;
}

void *in_thread(void *result) {
  unsigned hash = 1;
  for (long i = 0; i < rounds * 128; i++)
    hash = fold(hash, keys[i % N], 1000 + (unsigned)rounds);
  *(unsigned *)result = hash;
  return 0;
}

int main(int count, char **words) {
  rounds = atol(words[1]);
  for (int i = 0; i < N; i++) a[i] = i & 3, b[i] = i & 7, keys[i] = i;
  if (count > 2 && fork() == 0) _exit(in_library(rounds * 256) == 1);
  unsigned hash = 0;
  pthread_t thread;
  if (count > 2) pthread_create(&thread, 0, in_thread, &hash);
  double total = 0;
  for (long round = 0; round < rounds; round++) a[round % N] = round & 1, total += dot(N - count + 2);
  if (count > 2) pthread_join(thread, 0), wait(0);
  printf("%.0f %u\n", total, hash);
}
