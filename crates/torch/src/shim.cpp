// The libtorch operators that tch lacks. Each returns null, or an error message for the caller to free.
#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/_fused_adamw.h>

#include <cstring>
#include <optional>

namespace {
template <typename Call> char* guarded(Call call) {
  try {
    call();
    return nullptr;
  } catch (const std::exception& error) {
    return strdup(error.what());
  }
}
}  // namespace

extern "C" char* polyome_fused_adamw(const at::Tensor* parameters, const at::Tensor* gradient, const at::Tensor* mean,
                                     const at::Tensor* variance, const at::Tensor* step, double learning_rate,
                                     double beta1, double beta2, double weight_decay, double epsilon) {
  return guarded([&] {
    at::_fused_adamw_({*parameters}, {*gradient}, {*mean}, {*variance}, {}, {*step}, learning_rate, beta1, beta2,
                      weight_decay, epsilon, /*amsgrad=*/false, /*maximize=*/false);
  });
}

// input * weight', by oneDNN, on ordinary dense tensors.
extern "C" char* polyome_onednn_linear(const at::Tensor* input, const at::Tensor* weight, at::Tensor** output) {
  return guarded([&] {
    static auto linear = c10::Dispatcher::singleton().findSchemaOrThrow("mkldnn::_linear_pointwise", "");
    std::vector<c10::IValue> stack{*input, *weight, c10::IValue(), std::string("none"),
                                   c10::List<std::optional<at::Scalar>>(), std::string()};
    linear.callBoxed(&stack);
    *output = new at::Tensor(stack[0].toTensor());
  });
}
