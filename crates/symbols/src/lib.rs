//! The symbols and static data of a unit, shared by every tier of briskcc.
