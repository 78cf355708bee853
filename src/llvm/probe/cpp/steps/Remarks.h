// Hears optimisation remarks and errors, and hands the host only those that it would have got anyway.
#pragma once

#include "RemarkPlace.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/Support/SaveAndRestore.h"

namespace PASSLENS_NAMESPACE {
enum class RemarkKind { Passed, Missed, Analysis };

class RemarkListener : public DiagnosticHandler {
public:
  // The context owns the listener until `leave`.
  static RemarkListener &join(LLVMContext &Context, Stream &Out, RecordedIR &IR) {
    auto *Listener = new RemarkListener(Context, Out, IR);
    Context.setDiagnosticHandler(std::unique_ptr<DiagnosticHandler>(Listener));
    return *Listener;
  }

  // The host's back end runs after the pipeline, with the host's own handler.
  void leave() {
    IsListening = false;
    if (Context.getDiagHandlerPtr() != this)
      return;
    carryErrors(*this, *Host);
    Context.setDiagnosticHandler(std::move(Host), true);
  }

  bool IsListening = false, HasHeardError = false;

private:
  RemarkListener(LLVMContext &Context, Stream &Out, RecordedIR &IR)
      : Context(Context), Out(Out), IR(IR), Host(Context.getDiagnosticHandler()) {
    carryErrors(*Host, *this);
  }

  // A pass builds its remarks when any are wanted. Some passes also ask whether their own are, and
  // then act otherwise: the inliner reaches other costs, the vectoriser goes on with a loop that it
  // cannot handle, annotation2metadata adds metadata. So that question gets the host's answer, except
  // from passes whose extra work only reads. Even their extra remarks would show in a remarks file.
  bool wants(StringRef Pass) const {
    static constexpr StringRef OnlyRead[] = {"gvn", "regalloc", "stack-frame-layout", "kernel-resource-usage", "kernel-info",
                                             "lower-matrix-intrinsics", "wholeprogramdevirt"};
    return IsListening && !Context.getLLVMRemarkStreamer() && is_contained(OnlyRead, Pass);
  }

  bool isAnalysisRemarkEnabled(StringRef Pass) const override { return wants(Pass) || Host->isAnalysisRemarkEnabled(Pass); }
  bool isMissedOptRemarkEnabled(StringRef Pass) const override { return wants(Pass) || Host->isMissedOptRemarkEnabled(Pass); }
  bool isPassedOptRemarkEnabled(StringRef Pass) const override { return wants(Pass) || Host->isPassedOptRemarkEnabled(Pass); }
  bool isAnyRemarkEnabled() const override { return IsListening || Host->isAnyRemarkEnabled(); }

  bool handleDiagnostics(const DiagnosticInfo &Info) override {
    const auto *Remark = dyn_cast<DiagnosticInfoOptimizationBase>(&Info);
    if (Remark && IsListening)
      report(*Remark);
    if (Info.getSeverity() == DS_Error)
      reportError(Info);
    SaveAndRestore<bool> AsTheHost(IsListening, false);
    bool IsUnwanted = Remark && (!Remark->isEnabled() || (Remark->isVerbose() && !Remark->getHotness()));
    return IsUnwanted || Host->handleDiagnostics(Info);
  }

  void reportError(const DiagnosticInfo &Info) {
    HasHeardError = true;
    std::string Text;
    raw_string_ostream Printed(Text);
    DiagnosticPrinterRawOStream Printer(Printed);
    Info.print(Printer);
    Out.send(event(EventKind::Failed).text(StringRef(Printed.str()).take_front(4000)));
  }

  void report(const DiagnosticInfoOptimizationBase &Remark) {
    RemarkKind Kind = Remark.isPassed() ? RemarkKind::Passed
                      : Remark.isMissed() || Remark.getSeverity() == DS_Warning ? RemarkKind::Missed
                                                                                : RemarkKind::Analysis;
    // A remark that is always printed has no pass name.
    Fields Event = event(EventKind::Remark);
    Event.number(Kind).text(Remark.getPassName()).text(Remark.getRemarkName()).text(Remark.getFunction().getName());
    Event.text(Remark.isLocationAvailable() ? Remark.getLocationStr() : "").text(Remark.getMsg());
    RemarkPlace(Remark, IR).describe(Event);
    addArguments(Remark, Event);
    Event.number(bool(Remark.getHotness()));
    if (auto Hotness = Remark.getHotness())
      Event.number(*Hotness);
    Out.send(Event);
  }

  // The rest is the message's wording, or repeats the remark's function and its chain of inlined calls.
  static void addArguments(const DiagnosticInfoOptimizationBase &Remark, Fields &Event) {
    static constexpr StringRef Known[] = {"String", "Caller", "Line", "Column", "Disc"};
    auto Named = make_filter_range(Remark.getArgs(), [](const auto &Each) { return !is_contained(Known, Each.Key); });
    Event.number(std::distance(Named.begin(), Named.end()));
    for (const auto &[Key, Value, At] : Named)
      Event.text(Key).text(Value).text(At.isValid() ? (At.getRelativePath() + ":" + Twine(At.getLine()) + ":" + Twine(At.getColumn())).str() : "");
  }

  LLVMContext &Context;
  Stream &Out;
  RecordedIR &IR;
  std::unique_ptr<DiagnosticHandler> Host;
};
} // namespace
