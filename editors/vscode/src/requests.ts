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
