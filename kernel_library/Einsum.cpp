#include "shared/contraction.hpp"

namespace kernels {

// Takes the operands from left to right, two at a time. A lone operand is multiplied by one.
class Einsum : public mkb::Kernel {
 public:
  KERNELS_SETUP void prepare(const mkb::Op& op) override {
    const int count = op.input_count();
    std::string equation;
    for (const char letter : op.attr<std::string>("equation", "")) equation.append(letter != ' ', letter);
    const size_t arrow = equation.find("->");
    const std::string left = equation.substr(0, arrow) + ',';
    require(std::count(left.begin(), left.end(), ',') == count, "the equation needs one term for each input");
    std::vector<Term> terms(std::max(count, 2));
    for (size_t i = 0, start = 0; start < left.size(); ++i, start = left.find(',', start) + 1) {
      const Shape& shape = op.input(i).shape();
      terms[i] = {spell_out(left.substr(start, left.find(',', start) - start), shape.size()), shape};
    }
    const std::string right = arrow == std::string::npos ? implied_result(left) : equation.substr(arrow + 2);
    const std::string result = spell_out(right, op.output(0).shape().size());
    steps_.clear();
    Term sum = terms[0];
    for (size_t i = 1; i < terms.size(); ++i) {
      std::string later = result;
      for (size_t j = i + 1; j < terms.size(); ++j) later += terms[j].labels;
      const bool last = i + 1 == terms.size();
      const std::string kept = last ? result : distinct(sum.labels + terms[i].labels, later, true);
      const std::vector<Loop> outer = loops(kept, sum, terms[i]);
      const std::vector<Loop> inner = loops(distinct(sum.labels + terms[i].labels, kept, false), sum, terms[i]);
      sum = {kept, Shape(kept.size())};
      for (size_t axis = 0; axis < kept.size(); ++axis) sum.shape[axis] = outer[axis].extent;
      const Real *a = i == 1 ? constant_floats(op, 0) : nullptr, *b = count > 1 ? constant_floats(op, i) : nullptr;
      steps_.push_back({Contraction(op, outer, inner, a, b), Scratch(1, last ? 0 : volume(sum.shape))});
    }
    require(sum.shape == op.output(0).shape(), "the equation does not give the output's shape");
  }

  void run(const mkb::Op& op) override {
    with_element_type(op.input(0), [&](auto zero) {
      using T = decltype(zero);
      const T one = 1, *sum = input<T>(op, 0);
      for (size_t i = 0; i < steps_.size(); ++i) {
        T* result = i + 1 == steps_.size() ? output<T>(op, 0) : reinterpret_cast<T*>(steps_[i].result[0]);
        steps_[i].contraction.run<T>(op, {sum, op.has_input(i + 1) ? input<T>(op, i + 1) : &one, result});
        sum = result;
      }
    });
  }

 private:
  struct Term {
    std::string labels;  // One for each axis.
    Shape shape;
  };

  struct Step {
    Contraction contraction;
    Scratch result;  // Large enough for any type of element.
  };

  // Labels the axes of an ellipsis ... 3, 2, 1. No letter has those codes, and they line up as broadcasting does.
  KERNELS_SETUP static std::string spell_out(std::string term, size_t rank) {
    if (const size_t dots = term.find("..."); dots != std::string::npos && rank + 3 >= term.size()) {
      term.erase(dots, 3);
      for (char label = 1; term.size() < rank; ++label) term.insert(dots, 1, label);
    }
    require(term.size() == rank, "a term of the equation does not match its tensor's rank");
    return term;
  }

  // Any broadcast axes, and then the letters that appear once, in order.
  KERNELS_SETUP static std::string implied_result(const std::string& left) {
    std::string result = "...";
    for (char letter = 'A'; letter <= 'z'; ++letter) {
      if (left.find(letter) != std::string::npos && left.find(letter) == left.rfind(letter)) result += letter;
    }
    return result;
  }

  // Once each, those of `labels` that are among `others`, or those that are not.
  KERNELS_SETUP static std::string distinct(const std::string& labels, const std::string& others, bool among) {
    std::string chosen;
    for (const char label : labels) {
      if ((others.find(label) != std::string::npos) == among && chosen.find(label) == std::string::npos)
        chosen += label;
    }
    return chosen;
  }

  KERNELS_SETUP static std::vector<Loop> loops(const std::string& labels, const Term& a, const Term& b) {
    std::vector<Loop> loops(labels.size(), {1, 0, 0});
    for (size_t i = 0; i < labels.size(); ++i) {
      follow(labels[i], a, loops[i].extent, loops[i].a);
      follow(labels[i], b, loops[i].extent, loops[i].b);
    }
    return loops;
  }

  // A label that a term has twice walks its diagonal, so the strides add up.
  KERNELS_SETUP static void follow(char label, const Term& term, int64_t& extent, int64_t& stride) {
    for (size_t axis = 0; axis < term.shape.size(); ++axis) {
      if (term.labels[axis] != label || term.shape[axis] == 1) continue;
      require(extent == 1 || extent == term.shape[axis], "a label stands for axes of different extents");
      extent = term.shape[axis];
      stride += volume(term.shape, axis + 1);
    }
  }

  std::vector<Step> steps_;
};

}  // namespace kernels

MKB_KERNEL(kernels::Einsum)
