// Hears optimisation remarks and errors, and hands the host only those that it would have got anyway.
#pragma once

#include "../support/Stream.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/Support/SaveAndRestore.h"

namespace PASSLENS_NAMESPACE {
enum class RemarkKind { Passed, Missed, Analysis };

class RemarkFilter : public DiagnosticHandler {
public:
  RemarkFilter(LLVMContext &Context, Stream &Out) : Context(Context), Out(Out), Host(Context.getDiagnosticHandler()) {
    carryErrors(*Host, *this);
  }

  // The context owns the listener until `leave`.
  static RemarkFilter &join(RemarkFilter *Listener) {
    Listener->Context.setDiagnosticHandler(std::unique_ptr<DiagnosticHandler>(Listener));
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
  // Adds the fields from the remark's location on.
  virtual void report(const DiagnosticInfoOptimizationBase &Remark, Fields &Event) = 0;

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
      send(*Remark);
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

  void send(const DiagnosticInfoOptimizationBase &Remark) {
    RemarkKind Kind = Remark.isPassed() ? RemarkKind::Passed
                      : Remark.isMissed() || Remark.getSeverity() == DS_Warning ? RemarkKind::Missed
                                                                                : RemarkKind::Analysis;
    // A remark that is always printed has no pass name.
    Fields Event = event(EventKind::Remark);
    report(Remark, Event.number(Kind).text(Remark.getPassName()).text(Remark.getRemarkName()).text(Remark.getFunction().getName()));
    Out.send(Event);
  }

  LLVMContext &Context;
  Stream &Out;
  std::unique_ptr<DiagnosticHandler> Host;
};
} // namespace
