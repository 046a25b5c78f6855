record Node { next: Node }
record Flat { value: int }

fn escape(outer: Node, flat: Flat, numbers: [int], keep: fn(Node)) -> Node {
    var text = "";
    var count = 0;
    pool {
        let node = Node(next: nil);
        flat.value = len(text) + numbers[0];
        count += 1;
        outer.next = node; // error: 'outer' cannot be used in this 'pool' block
        keep(node); // error: 'keep' cannot be used in this 'pool' block
        text = string(count); // error: 'text' cannot be assigned in this 'pool' block
        pool { node.next = Node(next: nil); } // error: 'node' cannot be used
        return node; // error: Node cannot be returned from a 'pool' block
    }
}
