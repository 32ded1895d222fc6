// The server's own requests, which docs/protocol.md describes.
import {
  type Range,
  RequestType,
  type TextDocumentIdentifier,
  type TextDocumentPositionParams,
} from "vscode-languageclient/node";

export interface DocumentInfo {
  profile: string;
  installedVersion: string | null;
  scripts: Range[];
}

export interface CompileParams extends TextDocumentPositionParams {
  show?: string | undefined;
}

export interface Output {
  name: string;
  language: string;
  text: string;
}

export interface Change {
  name: string;
  before: string;
  after: string;
}

export const compile = new RequestType<
  CompileParams,
  { accepted: boolean | null; message: string; output: Output | null; changes: Change[] } | null,
  void
>("irLsp/compile");

export const documentInfo = new RequestType<
  { textDocument: TextDocumentIdentifier },
  DocumentInfo | null,
  void
>("irLsp/documentInfo");

export const pathAt = new RequestType<TextDocumentPositionParams, { path: string } | null, void>(
  "irLsp/pathAt",
);

export const locatePath = new RequestType<
  TextDocumentPositionParams & { path: string },
  { range: Range; exact: boolean } | null,
  void
>("irLsp/locatePath");
