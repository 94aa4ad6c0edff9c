//! Secret files of every stack are read, whatever their syntax.
