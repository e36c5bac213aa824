#include "torch/programs/evaluate.h"

#include <bit>

namespace hostnpu::programs {
namespace {

// As in Python, except that any tensor that was given is true.
bool is_true(const Value& value) {
  if (value.isScalar()) return value.toScalar().toBool();
  return value.isList() ? !value.toListRef().empty() : !value.isNone();
}

class Evaluation {
 public:
  explicit Evaluation(Values& variables) : variables_(variables) {}

  Value of(const Node& node) {
    const Node* const first = node.first_child();
    switch (node.kind) {
      case Node::Bool:
        return node.number != 0;
      case Node::Integer:
        return static_cast<int64_t>(node.number);
      case Node::Real:
        return node.number;
      case Node::Text:
        return node.text;
      case Node::Variable:
        return variable(node);
      case Node::List:
        return list_of(below(node).positional);
      case Node::Call:
        return call(node.text, below(node));
      case Node::Choose:
        return choose(node.text, of(*first).toInt(), of(*first->next()));
      case Node::If:
        return of(is_true(of(*first)) ? *first->next() : *first->next()->next());
      case Node::And:
      case Node::Or:
        return deciding_operand(node);
      case Node::Block:
        below(node);
        return {};
      case Node::Assign:
        variable(*first->next()) = of(*first);
        return {};
      case Node::Unpack:
        unpack(of(*first), {first->next(), node.next()});
        return {};
      default:
        return {};
    }
  }

 private:
  Value& variable(const Node& node) { return variables_[static_cast<size_t>(node.number)]; }

  CallArguments below(const Node& node) {
    CallArguments values;
    for (const Node* child = node.first_child(); child != node.next(); child = child->next()) {
      if (child->kind == Node::Keyword) {
        values.named.emplace_back(child->text, of(*child->first_child()));
      } else {
        values.positional.push_back(of(*child));
      }
    }
    return values;
  }

  static Value choose(const char* parameter, int64_t position, const Value& choices) {
    const int64_t count = std::ssize(choices.toListRef());
    TORCH_CHECK(position >= 0 && position < count, parameter, " is ", position,
                ", but must be from 0 to ", count - 1, '.');
    return choices.toListRef()[position];
  }

  Value deciding_operand(const Node& node) {
    Value value;
    for (const Node* child = node.first_child(); child != node.next(); child = child->next()) {
      value = of(*child);
      if (is_true(value) == (node.kind == Node::Or)) break;
    }
    return value;
  }

  void unpack(const Value& list, std::span<const Node> targets) {
    const c10::ArrayRef<Value> items = list.toListRef();
    TORCH_CHECK(items.size() == targets.size(), "There are ", items.size(), " parts, but must be ",
                targets.size(), '.');
    for (size_t index = 0; index < items.size(); ++index) variable(targets[index]) = items[index];
  }

  Values& variables_;
};

void evaluate_once(const Program& program, Values& parameters) {
  const size_t count = parameters.size();
  parameters.resize(program.variables);
  Evaluation(parameters).of(*program.root);
  parameters.resize(count);
}

}  // namespace

void evaluate(const Program& program, Values& parameters) {
  if (program.lists == 0) return evaluate_once(program, parameters);

  const size_t length = parameters[std::countr_zero(program.lists)].toListRef().size();
  std::vector<std::pair<size_t, Values>> lists;
  for (size_t index = 0; index < parameters.size(); ++index) {
    if ((program.lists >> index & 1) == 0) continue;
    lists.emplace_back(index, parameters[index].toListRef().vec());
    TORCH_CHECK(lists.back().second.size() == length, "One list has ", length,
                " entries and another ", lists.back().second.size(), ", but they must be equal.");
  }
  for (size_t position = 0; position < length; ++position) {
    Values one = parameters;
    for (const auto& [index, items] : lists) one[index] = items[position];
    evaluate_once(program, one);
    for (auto& [index, items] : lists) items[position] = one[index];
  }
  for (const auto& [index, items] : lists) parameters[index] = list_of(items);
}

}  // namespace hostnpu::programs
