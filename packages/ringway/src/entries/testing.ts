export * from '@ringway/testing';
