//! Plain facts about briskcc's targets: sizes, layout and argument classes.
