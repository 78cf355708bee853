// Hears every optimisation remark, and hands the host only those that it would have got anyway.
#pragma once

#include "Stream.h"
#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/Support/SaveAndRestore.h"

namespace {
enum class RemarkKind { Passed, Missed, Analysis };

class RemarkListener : public DiagnosticHandler {
public:
  // The context owns the listener until `leave`.
  static RemarkListener &join(LLVMContext &Context, Stream &Out) {
    auto *Listener = new RemarkListener(Context, Out);
    Context.setDiagnosticHandler(std::unique_ptr<DiagnosticHandler>(Listener));
    return *Listener;
  }

  // The host's back end runs after the pipeline, with the host's own handler.
  void leave() {
    if (Context.getDiagHandlerPtr() != this)
      return;
    carryErrors(*this, *Host);
    Context.setDiagnosticHandler(std::move(Host), true);
  }

  bool IsListening = false;

private:
  RemarkListener(LLVMContext &Context, Stream &Out) : Context(Context), Out(Out), Host(Context.getDiagnosticHandler()) {
    carryErrors(*Host, *this);
  }

  // These only count instructions: after every legacy pass, and in every block that is written.
  bool wants(StringRef Pass) const { return IsListening && Pass != "size-info" && Pass != "asm-printer"; }

  bool isAnalysisRemarkEnabled(StringRef Pass) const override { return wants(Pass) || Host->isAnalysisRemarkEnabled(Pass); }
  bool isMissedOptRemarkEnabled(StringRef Pass) const override { return wants(Pass) || Host->isMissedOptRemarkEnabled(Pass); }
  bool isPassedOptRemarkEnabled(StringRef Pass) const override { return wants(Pass) || Host->isPassedOptRemarkEnabled(Pass); }
  bool isAnyRemarkEnabled() const override { return IsListening || Host->isAnyRemarkEnabled(); }

  bool handleDiagnostics(const DiagnosticInfo &Info) override {
    const auto *Remark = dyn_cast<DiagnosticInfoOptimizationBase>(&Info);
    if (Remark && IsListening)
      report(*Remark);
    SaveAndRestore<bool> AsTheHost(IsListening, false);
    return (Remark && !Remark->isEnabled()) || Host->handleDiagnostics(Info);
  }

  void report(const DiagnosticInfoOptimizationBase &Remark) {
    RemarkKind Kind = Remark.isPassed() ? RemarkKind::Passed
                      : Remark.isMissed() || Remark.getSeverity() == DS_Warning ? RemarkKind::Missed
                                                                                : RemarkKind::Analysis;
    // A remark that is always printed has no pass name.
    Fields Event = event(EventKind::Remark);
    Event.number(Kind).text(Remark.getPassName()).text(Remark.getRemarkName()).text(Remark.getFunction().getName());
    Out.send(Event.text(Remark.isLocationAvailable() ? Remark.getLocationStr() : "").text(Remark.getMsg()));
  }

  LLVMContext &Context;
  Stream &Out;
  std::unique_ptr<DiagnosticHandler> Host;
};
} // namespace
