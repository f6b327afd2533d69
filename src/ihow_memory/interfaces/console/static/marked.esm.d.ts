export * from "marked"; // the server gives libraries/marked.esm.js at this address
