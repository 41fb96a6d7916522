// Declarations for headers that only hold or pass these types.
#pragma once

namespace rollway::expression {

class Datum;
class Expression;
class Node;

}  // namespace rollway::expression
