// Turns a model's custom nodes back into MNN's own operators. It uses MNN's file format and none of its code, so it
// works beside any release.
#pragma once

#include <string_view>

#include "in_mnn/custom_node.hpp"

namespace mkb_kernels {

class StockGraph {
 public:
  explicit StockGraph(MNN::NetT& net) : net_(net) {}

  void add(std::unique_ptr<MNN::OpT> op) { net_.oplists.push_back(std::move(op)); }

  // Adds the operators of the model that `node` carries, in the place of `op`.
  void add_stock(const mkb::mnn::CustomNode& node, const MNN::OpT& op) {
    const std::unique_ptr<MNN::NetT> stock = MNN::UnPackNet(node.stock().data());
    const int first = net_.tensorName.size();
    for (const std::string& name : stock->tensorName) net_.tensorName.push_back(op.name + "/" + name);
    const std::vector<std::string> names = node.texts("mkb.names");
    const auto place_of = [&](int tensor) {
      return size_t(std::find(names.begin(), names.end(), stock->tensorName.at(tensor)) - names.begin());
    };
    const mkb::mnn::Shapes outside = node.shapes(), inside = node.seen_shapes();

    for (std::unique_ptr<MNN::OpT>& inner : stock->oplists) {
      if (inner->type == MNN::OpType_Input) {
        const size_t place = place_of(inner->outputIndexes[0]);
        join(op.inputIndexes.at(place), first + inner->outputIndexes[0], inside.empty() ? nullptr : &inside[place]);
        continue;
      }
      inner->name = op.name + "/" + inner->name;
      for (auto* indexes : {&inner->inputIndexes, &inner->outputIndexes}) {
        for (int& index : *indexes) index += index < 0 ? 0 : first;
      }
      add(std::move(inner));
    }
    for (int tensor = 0; tensor < static_cast<int>(stock->tensorName.size()); ++tensor) {
      const size_t place = place_of(tensor), inputs = op.inputIndexes.size();
      if (place < inputs || place == names.size()) continue;
      join(first + tensor, op.outputIndexes.at(place - inputs), inside.empty() ? nullptr : &outside[place]);
    }
  }

 private:
  // Makes one tensor a view of another, in `shape` if there is one.
  void join(int from, int to, const std::vector<int>* shape) {
    auto op = std::make_unique<MNN::OpT>();
    op->name = net_.tensorName[to];
    op->type = shape ? MNN::OpType_Reshape : MNN::OpType_Identity;
    op->defaultDimentionFormat = MNN::MNN_DATA_FORMAT_NCHW;
    if (shape) {
      auto* reshape = new MNN::ReshapeT;
      reshape->dims = *shape;
      reshape->dimType = MNN::MNN_DATA_FORMAT_NCHW;
      op->main.type = MNN::OpParameter_Reshape;
      op->main.value = reshape;
    }
    op->inputIndexes = {from};
    op->outputIndexes = {to};
    add(std::move(op));
  }

  MNN::NetT& net_;
};

// Returns the model with MNN's own operators in place of its custom nodes. A damaged model, and a node for which MNN
// has no operator, come back as they are, for MNN to refuse.
inline std::string without_kernels(std::string_view model) {
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(model.data()), model.size());
  if (model.size() < 8 || !MNN::VerifyNetBuffer(verifier)) return std::string(model);
  const auto* ops = MNN::GetNet(model.data())->oplists();
  const auto has_stock = [](const MNN::Op* op) {
    return mkb::mnn::CustomNode::is(op) && !mkb::mnn::CustomNode(op).stock().empty();
  };
  if (!ops || std::none_of(ops->begin(), ops->end(), has_stock)) return std::string(model);

  const std::unique_ptr<MNN::NetT> net = MNN::UnPackNet(model.data());
  std::vector<std::unique_ptr<MNN::OpT>> unpacked = std::exchange(net->oplists, {});
  StockGraph graph(*net);
  for (size_t i = 0; i < unpacked.size(); ++i) {
    if (has_stock(ops->Get(i))) {
      graph.add_stock(mkb::mnn::CustomNode(ops->Get(i)), *unpacked[i]);
    } else {
      graph.add(std::move(unpacked[i]));
    }
  }
  net->tensorNumber = net->tensorName.size();
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(MNN::Net::Pack(builder, net.get()));
  return {reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize()};
}

}  // namespace mkb_kernels
