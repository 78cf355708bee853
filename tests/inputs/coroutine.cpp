// A coroutine that keeps an object with a destructor across a suspension, and may throw. It has no headers.

namespace std {
template <typename Result, typename...> struct coroutine_traits {
  using promise_type = typename Result::promise_type;
};
template <typename Promise = void> struct coroutine_handle {
  void *frame;
  static coroutine_handle from_address(void *frame) noexcept { return {frame}; }
  operator coroutine_handle<>() const noexcept { return {frame}; }
};
} // namespace std

struct Pause {
  bool await_ready() noexcept { return false; }
  void await_suspend(std::coroutine_handle<>) noexcept {}
  void await_resume() noexcept {}
};
struct Task {
  struct promise_type {
    Task get_return_object() { return {}; }
    Pause initial_suspend() { return {}; }
    Pause final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
};
struct Held {
  ~Held();
};
void mayThrow(int);

Task count(int limit) {
  Held held;
  for (int i = 0; i < limit; i++) {
    mayThrow(i);
    co_await Pause();
  }
}
