export * from '@ringway/next';
