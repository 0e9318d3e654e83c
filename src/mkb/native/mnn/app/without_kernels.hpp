// Turns a model's custom nodes back into MNN's own operators. It uses MNN's file format and none of its code, so it
// works beside any release.
#pragma once

#include <string_view>

#include "in_mnn/custom_node.hpp"
#include "regions/tuned_model.hpp"

namespace mkb_kernels {

// A custom node in MNN's own operators.
struct Stock {
  std::string model;               // Empty if there is none.
  std::vector<std::string> names;  // The model's names for the node's inputs, and then for its outputs.
};

class StockGraph {
 public:
  explicit StockGraph(MNN::NetT& net) : net_(net) {}

  void add(std::unique_ptr<MNN::OpT> op) { net_.oplists.push_back(std::move(op)); }

  void add_in_place_of(const MNN::OpT& op, const Stock& stock) {
    const std::unique_ptr<MNN::NetT> inner = MNN::UnPackNet(stock.model.data());
    const int first = net_.tensorName.size();
    for (const std::string& name : inner->tensorName) net_.tensorName.push_back(op.name + "/" + name);
    const auto place_of = [&](int tensor) {
      const auto& names = stock.names;
      return size_t(std::find(names.begin(), names.end(), inner->tensorName.at(tensor)) - names.begin());
    };

    for (auto& description : inner->extraTensorDescribe) {  // How its tensors are quantized.
      description->index += first;
      net_.extraTensorDescribe.push_back(std::move(description));
    }
    for (std::unique_ptr<MNN::OpT>& each : inner->oplists) {
      if (each->type == MNN::OpType_Input) {
        join(op.inputIndexes.at(place_of(each->outputIndexes[0])), first + each->outputIndexes[0]);
        continue;
      }
      each->name = op.name + "/" + each->name;
      for (auto* indexes : {&each->inputIndexes, &each->outputIndexes}) {
        for (int& index : *indexes) index += index < 0 ? 0 : first;
      }
      add(std::move(each));
    }
    for (int tensor = 0; tensor < static_cast<int>(inner->tensorName.size()); ++tensor) {
      const size_t place = place_of(tensor), inputs = op.inputIndexes.size();
      if (place >= inputs && place < stock.names.size()) join(first + tensor, op.outputIndexes.at(place - inputs));
    }
  }

 private:
  // Makes one tensor a view of another.
  void join(int from, int to) {
    auto op = std::make_unique<MNN::OpT>();
    op->name = net_.tensorName[to];
    op->type = MNN::OpType_Identity;
    op->defaultDimentionFormat = MNN::MNN_DATA_FORMAT_NCHW;
    op->inputIndexes = {from};
    op->outputIndexes = {to};
    add(std::move(op));
  }

  MNN::NetT& net_;
};

// Returns the model with stock_of(node) in place of each custom node. A damaged model, and a node for which MNN has no
// operator, come back as they are, for MNN to refuse.
template <class StockOf>
std::string with_stock(std::string_view model, StockOf stock_of) {
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(model.data()), model.size());
  if (model.size() < 8 || !MNN::VerifyNetBuffer(verifier)) return std::string(model);
  const auto* ops = MNN::GetNet(model.data())->oplists();
  const auto is_custom = [](const MNN::Op* op) { return op->type() == MNN::OpType_Extra && op->main_as_Extra(); };
  if (!ops || std::none_of(ops->begin(), ops->end(), is_custom)) return std::string(model);

  const std::unique_ptr<MNN::NetT> net = MNN::UnPackNet(model.data());
  std::vector<std::unique_ptr<MNN::OpT>> unpacked = std::exchange(net->oplists, {});
  StockGraph graph(*net);
  for (size_t i = 0; i < unpacked.size(); ++i) {
    const Stock stock = is_custom(ops->Get(i)) ? stock_of(mkb::mnn::CustomNode(ops->Get(i))) : Stock{};
    stock.model.empty() ? graph.add(std::move(unpacked[i])) : graph.add_in_place_of(*unpacked[i], stock);
  }
  net->tensorNumber = net->tensorName.size();
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(MNN::Net::Pack(builder, net.get()));
  return {reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize()};
}

// For a task's model, whose custom node carries MNN's operators itself.
inline std::string without_kernels(std::string_view model) {
  return with_stock(model,
                    [](const mkb::mnn::CustomNode& node) { return Stock{node.stock(), node.texts("mkb.names")}; });
}

inline std::string without_kernels(const mkb::regions::TunedModel& model) {
  if (model.is_whole) return model.regions.at(0).stock.made_from(*model.file);
  return with_stock(model.graph.made_from(*model.file), [&](const mkb::mnn::CustomNode& node) {
    for (size_t i = 0; i < model.regions.size(); ++i) {
      if (node.text(model.kKeyAttribute) != model.key_of(i)) continue;
      const mkb::regions::Region& region = model.regions[i];
      Stock stock{region.stock.made_from(*model.file), region.reads};
      stock.names.insert(stock.names.end(), region.writes.begin(), region.writes.end());
      return stock;
    }
    return Stock{};
  });
}

}  // namespace mkb_kernels
