// The light probe. It reports a module's input and its outcome, and nothing of the steps between them.
// This part runs once for each pipeline, so it is compiled without optimisation.

#include "light/Tally.h"
#include "requests/Preloaded.h"

namespace PASSLENS_NAMESPACE {
// The builder's callbacks own it.
struct Attached {
  PassBuilder *Builder;
  std::vector<WantedShape> Pipelines = wantedShapes();
};

static thread_local std::weak_ptr<Attached> Latest;

static std::shared_ptr<Attached> attachedTo(PassBuilder &Builder) {
  std::shared_ptr<Attached> Current = Latest.lock();
  return Current && Current->Builder == &Builder ? Current : nullptr;
}

void attachPreloaded(PassBuilder &Builder) {
  if (!Builder.PIC || attachedTo(Builder))
    return;
  if (Builder.TM && Backend::isWanted())
    Backend::watch(*Builder.TM);
  std::shared_ptr<Attached> Current(new Attached{&Builder});
  Latest = Current;
  tallyPasses(*Builder.PIC, [Current](Stream &Out) {
    for (const WantedShape &Each : Current->Pipelines)
      Out.send(event(EventKind::Shape).text(Each.Text).number(false).text("").list({}));
  });
}

void hostBuilds(PassBuilder &Builder, WantedShape Pipeline) {
  if (std::shared_ptr<Attached> Current = attachedTo(Builder); Current && Current->Pipelines.empty())
    Current->Pipelines.push_back(std::move(Pipeline));
}
} // namespace

extern "C" void passlensIntercept(const char *Call, void *Real, void **Arguments) { passlens::intercept(Call, Real, Arguments); }
