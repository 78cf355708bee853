// Three loops: one that a call and a check hold back, one that needs reassociation, and one that is vectorised.
#include <numeric>
#include <vector>

[[gnu::noinline]] static int weight(int x) {
  return x * 3 + (x >> 2);
}

int score(const std::vector<int> &v, const int *picks, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++)
    sum += weight(v.at(picks[i]));
  return sum;
}

float total(const std::vector<float> &v) {
  return std::accumulate(v.begin(), v.end(), 0.0f);
}

void amplify(std::vector<float> &v, float gain) {
  float headroom = 1 / gain;
  for (float &x : v)
    x *= gain + 1;
}
