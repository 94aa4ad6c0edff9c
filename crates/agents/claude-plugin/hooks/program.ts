// `hushgate init` writes the binary's full path here.
export const PROGRAM = "hushgate";
